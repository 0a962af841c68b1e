#pragma once
#include <stdbool.h>
#include <sys/types.h>

// Whether this process seems to act for someone who is not at the device. `host` is PAM_RHOST, which may be NULL, and
// `asker` is the Unix user who started the service. It reads no environment variable, since the asker chooses those.
// `local_services` names, between commas, the services that root counts as local besides the usual ones.
bool is_remote(const char *service, const char *host, uid_t asker, const char *local_services);
