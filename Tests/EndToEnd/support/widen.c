// Preloaded into an agent, it lets the confined reader's process also use the folder OPEN_FOLDER, where another
// preloaded library has its files.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/syscall.h>

long syscall(long call, long a, long b, long c, long d, long e, long f) {
  static long (*real)(long, ...);
  if (real == NULL) real = dlsym(RTLD_NEXT, "syscall");
  if (call == SYS_landlock_restrict_self) {
    const __u64 access = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_MAKE_SOCK |
                         LANDLOCK_ACCESS_FS_REMOVE_FILE;
    struct landlock_path_beneath_attr rule = {access, open(getenv("OPEN_FOLDER"), O_PATH)};
    real(SYS_landlock_add_rule, a, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
  }
  return real(call, a, b, c, d, e, f);
}
