// Puts the process into the logind session LOGIN_SESSION. libsystemd would look at its cgroup, which a test must not change.
#include <stdlib.h>
#include <string.h>

int sd_pid_get_session(int process, char **session) {
  *session = strdup(getenv("LOGIN_SESSION"));
  return 0;
}
