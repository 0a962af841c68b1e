// Preloaded into an agent, it moves that process's calendar by SHIFT_SECONDS.
#include <stdlib.h>
#include <time.h>

time_t time(time_t *result) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  now.tv_sec += atol(getenv("SHIFT_SECONDS"));
  if (result) *result = now.tv_sec;
  return now.tv_sec;
}
