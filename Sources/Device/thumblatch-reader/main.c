#define _GNU_SOURCE
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "reader.h"

// libfprint 1.94.7 renamed the variable that hides all other drivers. Either name works here with any version, so that
// a simulation never probes the machine's real reader.
static void honour_both_driver_lists(void) {
  const char *older = "FP_DRIVERS_WHITELIST", *newer = "FP_DRIVERS_ALLOWLIST";
  if (getenv(older)) setenv(newer, getenv(older), 0);
  if (getenv(newer)) setenv(older, getenv(newer), 0);
}

int main(int count, char **arguments) {
  struct stat input;
  if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
    fputs("thumblatch-reader is a part of thumblatchd, which starts it.\n", stderr);
    return 2;
  }
  // A signal for the whole service or terminal is the agent's to act on, which closes the reader first.
  signal(SIGTERM, SIG_IGN);
  signal(SIGINT, SIG_IGN);
  signal(SIGHUP, SIG_IGN);
  // The 2 MiB in which libfprint works on an image stay, since faulting them in again would slow every touch.
  mallopt(M_MMAP_THRESHOLD, 1 << 20);
  mallopt(M_TRIM_THRESHOLD, 3 << 20);
  // Each of GLib's worker threads would otherwise keep such a heap of its own.
  mallopt(M_ARENA_MAX, 1);
  honour_both_driver_lists();
  // A driver that hangs would never notice that the agent has gone.
  prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0);

  find_devices(confine(count == 2 && strcmp(arguments[1], "--allow-virtual") == 0));
  take_requests(handle_request);
  g_main_loop_run(g_main_loop_new(NULL, FALSE));
}
