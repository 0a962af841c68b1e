#pragma once
#include <stdbool.h>
#include <sys/types.h>

// Whether this process seems to act for someone who is not at the device. `host` is PAM_RHOST, which may be NULL, and
// `asker` is the Unix user who started the service. It reads no environment variable, since the asker chooses those.
bool is_remote(const char *host, uid_t asker);
