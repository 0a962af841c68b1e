// Preloaded by slow_disk.py. Each sync takes $SYNC_MILLISECONDS longer, and adds one byte to the file $SYNC_TALLY.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static int slowly(const char *call, int file) {
  int tally = open(getenv("SYNC_TALLY"), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (write(tally, ".", 1) != 1) abort();
  close(tally);
  usleep(1000 * atoi(getenv("SYNC_MILLISECONDS")));
  return ((int (*)(int))dlsym(RTLD_NEXT, call))(file);
}

int fsync(int file) { return slowly("fsync", file); }
int fdatasync(int file) { return slowly("fdatasync", file); }
