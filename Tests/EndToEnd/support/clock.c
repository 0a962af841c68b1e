// Preloaded into a program, it moves that process's calendar by the seconds that the link SHIFT_LINK names.
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/timex.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  char shift[32] = "";
  if (syscall(SYS_clock_gettime, clock, now) != 0) return -1;
  if (clock == CLOCK_REALTIME && readlink(getenv("SHIFT_LINK"), shift, sizeof shift - 1) > 0) now->tv_sec += atol(shift);
  return 0;
}

time_t time(time_t *result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (result) *result = now.tv_sec;
  return now.tv_sec;
}

// Whatever this machine's kernel says, a time service keeps that calendar only while the file SYNCED_FILE exists.
int ntp_adjtime(struct timex *state) {
  const char *file = getenv("SYNCED_FILE");
  return file && access(file, F_OK) == 0 ? TIME_OK : TIME_ERROR;
}
