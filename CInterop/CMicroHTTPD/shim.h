#pragma once
#include <microhttpd.h>
#include <netdb.h>
#include <sys/epoll.h>

// Swift renames the cases of these enums or not, by the attributes that each release gives them.
static const enum MHD_Result mhd_yes = MHD_YES;
static const enum MHD_Result mhd_no = MHD_NO;
static const enum MHD_ValueKind mhd_headers = MHD_HEADER_KIND;
static const enum MHD_ValueKind mhd_query = MHD_GET_ARGUMENT_KIND;
static const enum MHD_ResponseMemoryMode mhd_copy = MHD_RESPMEM_MUST_COPY;
static const uint64_t mhd_size_unknown = MHD_SIZE_UNKNOWN;
static const ssize_t mhd_end_of_stream = MHD_CONTENT_READER_END_OF_STREAM;
static const ssize_t mhd_end_with_error = MHD_CONTENT_READER_END_WITH_ERROR;

// MHD_start_daemon is variadic, so Swift cannot call it. The daemon takes over the listening socket.
static inline struct MHD_Daemon *mhd_start(int listener, unsigned connections, unsigned threads, unsigned idle_seconds,
                                           MHD_AccessHandlerCallback on_request,
                                           MHD_RequestCompletedCallback on_completed, void *context) {
  return MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                          on_request, context,
                          MHD_OPTION_LISTEN_SOCKET, listener,
                          MHD_OPTION_CONNECTION_LIMIT, connections,
                          MHD_OPTION_THREAD_POOL_SIZE, threads,
                          MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
                          MHD_OPTION_NOTIFY_COMPLETED, on_completed, context,
                          MHD_OPTION_END);
}

// Writes the client's IP address as text. Returns 0 if it could.
static inline int mhd_client_address(struct MHD_Connection *connection, char *text, unsigned room) {
  const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS);
  if (!info) return -1;
  const struct sockaddr *address = info->client_addr;
  socklen_t length = address->sa_family == AF_INET6 ? sizeof(struct sockaddr_in6) : sizeof(struct sockaddr_in);
  return getnameinfo(address, length, text, room, NULL, 0, NI_NUMERICHOST);
}

// An epoll set that reports, once each, the connections whose clients have hung up.
static inline int hangups_open(void) { return epoll_create1(EPOLL_CLOEXEC); }

static inline int hangups_add(int set, struct MHD_Connection *connection, uint64_t tag) {
  const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
  struct epoll_event event = {.events = EPOLLRDHUP | EPOLLONESHOT, .data.u64 = tag};
  return info ? epoll_ctl(set, EPOLL_CTL_ADD, info->connect_fd, &event) : -1;
}

// Never waits. Returns 1 if it has stored a tag.
static inline int hangups_next(int set, uint64_t *tag) {
  struct epoll_event event = {0};
  int count = epoll_wait(set, &event, 1, 0);
  *tag = event.data.u64;
  return count;
}
