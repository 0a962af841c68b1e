// Preloaded into an agent, it gives that process the boot id in the file BOOT_ID_FILE.
#include <fcntl.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

int open(const char *path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (strcmp(path, "/proc/sys/kernel/random/boot_id") == 0) path = getenv("BOOT_ID_FILE");
  return openat(AT_FDCWD, path, flags, mode);
}

int open64(const char *path, int flags, ...) __attribute__((alias("open"), nonnull(1)));
