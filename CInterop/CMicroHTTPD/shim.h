#pragma once
#include <microhttpd.h>

// Swift renames the cases of these enums or not, by the attributes that each release gives them.
static const enum MHD_Result mhd_yes = MHD_YES;
static const enum MHD_Result mhd_no = MHD_NO;
static const enum MHD_ValueKind mhd_headers = MHD_HEADER_KIND;
static const enum MHD_ValueKind mhd_query = MHD_GET_ARGUMENT_KIND;
static const enum MHD_ResponseMemoryMode mhd_copy = MHD_RESPMEM_MUST_COPY;

// MHD_start_daemon is variadic, so Swift cannot call it. The daemon takes over the listening socket.
static inline struct MHD_Daemon *mhd_start(int listener, unsigned connections, unsigned idle_seconds,
                                           MHD_AccessHandlerCallback on_request,
                                           MHD_RequestCompletedCallback on_completed, void *context) {
  return MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                          on_request, context,
                          MHD_OPTION_LISTEN_SOCKET, listener,
                          MHD_OPTION_CONNECTION_LIMIT, connections,
                          MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                          MHD_OPTION_NOTIFY_COMPLETED, on_completed, context,
                          MHD_OPTION_END);
}
