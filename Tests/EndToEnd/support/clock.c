// Preloaded into an agent, it moves that process's calendar by the seconds that the link SHIFT_LINK names.
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

time_t time(time_t *result) {
  struct timespec now;
  char shift[32] = "";
  clock_gettime(CLOCK_REALTIME, &now);
  if (readlink(getenv("SHIFT_LINK"), shift, sizeof shift - 1) > 0) now.tv_sec += atol(shift);
  if (result) *result = now.tv_sec;
  return now.tv_sec;
}
