// Preloaded into an agent, it adds the seconds that the link SLEEP_LINK names to the boot clock alone, as sleep does.
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  char slept[32] = "";
  int result = syscall(SYS_clock_gettime, clock, now);
  if (result == 0 && clock == CLOCK_BOOTTIME && readlink(getenv("SLEEP_LINK"), slept, sizeof slept - 1) > 0)
    now->tv_sec += atol(slept);
  return result;
}
