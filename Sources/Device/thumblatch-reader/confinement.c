// Keeps a driver that a device has taken over away from the agent, its files and the network. The process may have the
// agent's user, so permissions alone would not.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "reader.h"

#if defined(__x86_64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#elif defined(__aarch64__)
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#else
#error "The filter of system calls is written for x86-64 and arm64."
#endif

static void require(bool has_worked, const char *doing) {
  if (has_worked) return;
  fprintf(stderr, "cannot %s: %s\n", doing, strerror(errno));
  _exit(1);
}

// An agent that runs as root hands down all of root's powers. Only the one to keep memory out of swap stays.
static void drop_capabilities(void) {
  struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
  struct __user_cap_data_struct held[2] = {0}, kept[2] = {0};
  require(syscall(SYS_capget, &header, held) == 0, "read the capabilities");
  kept[0].permitted = kept[0].effective = held[0].effective & CAP_TO_MASK(CAP_IPC_LOCK);
  if (memcmp(held, kept, sizeof held) != 0) require(syscall(SYS_capset, &header, kept) == 0, "drop the capabilities");
}

// The images of fingers stay out of core dumps and, as in the agent, out of swap where any amount may be locked.
static void hide_memory(void) {
  require(prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0, "switch core dumps off");
  struct rlimit limit;
  if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max == RLIM_INFINITY ? RLIM_INFINITY : 0;
  if (setrlimit(RLIMIT_MEMLOCK, &limit) == 0) mlockall(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT);
}

// A driver that leaks then crashes, and is replaced. The limit counts from what is mapped already, which under a sanitizer
// is terabytes. qemu-user accepts the call and ignores it.
static void limit_memory(void) {
  const rlim_t most_growth = 512 << 20;
  unsigned long pages = 0;
  g_autofree char *sizes = NULL;
  if (g_file_get_contents("/proc/self/statm", &sizes, NULL, NULL)) sscanf(sizes, "%*u %*u %*u %*u %*u %lu", &pages);
  struct rlimit limit;
  if (getrlimit(RLIMIT_DATA, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_cur, pages * sysconf(_SC_PAGESIZE) + most_growth);
  if (setrlimit(RLIMIT_DATA, &limit) != 0) fprintf(stderr, "cannot limit the memory: %s\n", strerror(errno));
}

// Landlock

static void allow_path(int rules, const char *path, uint64_t access) {
  struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = open(path, O_PATH | O_CLOEXEC)};
  if (rule.parent_fd < 0) return;
  require(syscall(SYS_landlock_add_rule, rules, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0, "add a Landlock rule");
  close(rule.parent_fd);
}

// Returns whether there were any.
static bool allow_devices(int rules, const char *pattern) {
  glob_t found;
  if (glob(pattern, 0, NULL, &found) != 0) return false;
  for (size_t index = 0; index < found.gl_pathc; index++) {
    allow_path(rules, found.gl_pathv[index], LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE);
  }
  globfree(&found);
  return true;
}

// False if the kernel has no Landlock, or a container hides it.
static bool confine_files(bool allows_virtual) {
  // All that the first version of Landlock knows. The filter below refuses what later ones added.
  struct landlock_ruleset_attr handled = {.handled_access_fs = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1};
  int rules = syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
  if (rules < 0 && (errno == ENOSYS || errno == EOPNOTSUPP || errno == EPERM)) return false;
  require(rules >= 0, "make Landlock's rules");

  const uint64_t reading = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
  const char *folders[] = {"/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib", "/usr/share", "/sys", "/run/udev"};
  for (size_t index = 0; index < G_N_ELEMENTS(folders); index++) allow_path(rules, folders[index], reading);
  const char *files[] = {"/etc/ld.so.cache", "/etc/localtime", "/dev/urandom"};
  for (size_t index = 0; index < G_N_ELEMENTS(files); index++) allow_path(rules, files[index], LANDLOCK_ACCESS_FS_READ_FILE);
  allow_path(rules, "/dev/bus/usb", reading | LANDLOCK_ACCESS_FS_WRITE_FILE);
  // An SPI reader is reset through the touchpad that it is part of.
  if (allow_devices(rules, "/dev/spidev*")) allow_devices(rules, "/dev/hidraw*");

  // A virtual reader replaces its socket each time that it is opened.
  const char *sockets[] = {"FP_VIRTUAL_IMAGE", "FP_VIRTUAL_DEVICE", "FP_VIRTUAL_DEVICE_STORAGE"};
  for (size_t index = 0; allows_virtual && index < G_N_ELEMENTS(sockets); index++) {
    if (getenv(sockets[index]) == NULL) continue;
    g_autofree char *folder = g_path_get_dirname(getenv(sockets[index]));
    allow_path(rules, folder, LANDLOCK_ACCESS_FS_MAKE_SOCK | LANDLOCK_ACCESS_FS_REMOVE_FILE);
  }
  require(syscall(SYS_landlock_restrict_self, rules, 0) == 0, "apply Landlock's rules");
  close(rules);
  return true;
}

// seccomp

// These can reach nothing but the process itself and the descriptors that it has, or only ask about a path.
static const uint32_t harmless_calls[] = {
    SYS_futex, SYS_read, SYS_write, SYS_ppoll, SYS_readv, SYS_writev, SYS_pread64, SYS_lseek, SYS_close,
    SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_brk,
    SYS_eventfd2, SYS_pipe2, SYS_timerfd_create, SYS_timerfd_settime, SYS_pselect6,
    SYS_clock_gettime, SYS_clock_getres, SYS_gettimeofday, SYS_clock_nanosleep, SYS_nanosleep, SYS_times,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_exit, SYS_exit_group,
    SYS_getpid, SYS_gettid, SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid,
    SYS_getrandom, SYS_getrusage, SYS_uname, SYS_sysinfo, SYS_getcwd,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_fstatfs, SYS_getdents64, SYS_readlinkat,
    SYS_faccessat, SYS_faccessat2, SYS_name_to_handle_at,
    SYS_bind, SYS_getsockname, SYS_getpeername, SYS_getsockopt, SYS_setsockopt, SYS_recvmsg, SYS_recvfrom,
#ifdef __x86_64__
    SYS_poll, SYS_access, SYS_readlink, SYS_stat, SYS_lstat, SYS_time,
#endif
};

static const uint32_t virtual_readers_calls[] = {
    SYS_listen, SYS_accept, SYS_accept4, SYS_sendto, SYS_shutdown, SYS_unlinkat,
#ifdef __x86_64__
    SYS_unlink,
#endif
};

// It holds if the lower half of that argument, under the mask, has the value. One that is all zeroes always holds.
typedef struct {
  uint32_t argument, mask, value;
} Condition;

#define IS(argument, value) ((Condition){argument, UINT32_MAX, value})
#define ALWAYS ((Condition){0})

static void emit(GArray *filter, uint16_t code, uint32_t value, uint8_t skip_if_true, uint8_t skip_if_false) {
  struct sock_filter step = {code, skip_if_true, skip_if_false, value};
  g_array_append_val(filter, step);
}

static void allow_call(GArray *filter, uint32_t call, Condition first, Condition second) {
  const Condition conditions[] = {first, second};
  uint8_t steps_left = 1 + 3 * ((first.mask != 0) + (second.mask != 0));
  emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
  emit(filter, BPF_JMP | BPF_JEQ | BPF_K, call, 0, steps_left);
  for (size_t index = 0; index < G_N_ELEMENTS(conditions); index++) {
    Condition condition = conditions[index];
    if (condition.mask == 0) continue;
    steps_left -= 3;
    emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args) + 8 * condition.argument, 0, 0);
    emit(filter, BPF_ALU | BPF_AND | BPF_K, condition.mask, 0, 0);
    emit(filter, BPF_JMP | BPF_JEQ | BPF_K, condition.value, 0, steps_left);
  }
  emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

// False if the kernel cannot filter. A call that is not listed fails as if the kernel lacked it, which libraries expect.
static bool confine_calls(bool allows_virtual) {
  g_autoptr(GArray) filter = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
  emit(filter, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
  emit(filter, BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 1, 0);
  emit(filter, BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS, 0, 0);
  for (size_t index = 0; index < G_N_ELEMENTS(harmless_calls); index++) {
    allow_call(filter, harmless_calls[index], ALWAYS, ALWAYS);
  }
  // No file is made or cut short.
  allow_call(filter, SYS_openat, (Condition){2, O_CREAT | O_TRUNC | (O_TMPFILE & ~O_DIRECTORY), 0}, ALWAYS);
  // The requests of USB, SPI and HID devices.
  for (const char *type = "UkH"; *type; type++) allow_call(filter, SYS_ioctl, (Condition){1, 0xff00, *type << 8}, ALWAYS);
  // The other commands could lock a file, or have a signal sent to the agent.
  const uint32_t commands[] = {F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_DUPFD_CLOEXEC};
  for (size_t index = 0; index < G_N_ELEMENTS(commands); index++) allow_call(filter, SYS_fcntl, IS(1, commands[index]), ALWAYS);
  // Threads but no processes, and signals and limits only for itself.
  allow_call(filter, SYS_clone, (Condition){0, CLONE_THREAD, CLONE_THREAD}, ALWAYS);
  allow_call(filter, SYS_prctl, IS(0, PR_SET_NAME), ALWAYS);
  allow_call(filter, SYS_tgkill, IS(0, getpid()), ALWAYS);
  allow_call(filter, SYS_prlimit64, IS(0, 0), ALWAYS);
  // The news of devices that are plugged in. No socket can be connected to anything.
  allow_call(filter, SYS_socket, IS(0, AF_NETLINK), IS(2, NETLINK_KOBJECT_UEVENT));
  if (allows_virtual) {
    allow_call(filter, SYS_socket, IS(0, AF_UNIX), (Condition){1, ~(SOCK_CLOEXEC | SOCK_NONBLOCK), SOCK_STREAM});
    for (size_t index = 0; index < G_N_ELEMENTS(virtual_readers_calls); index++) {
      allow_call(filter, virtual_readers_calls[index], ALWAYS, ALWAYS);
    }
  }
  emit(filter, BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS, 0, 0);

  struct sock_fprog program = {filter->len, (struct sock_filter *)filter->data};
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program, 0, 0) == 0) return true;
  require(errno == EINVAL, "filter the system calls");
  return false;
}

uint32_t confine(bool allows_virtual) {
  require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "give up new privileges");
  limit_memory();
  uint32_t confinement = confine_files(allows_virtual) ? CONFINED_FILES : 0;
  drop_capabilities();
  hide_memory();
  return confinement | (confine_calls(allows_virtual) ? CONFINED_CALLS : 0);
}
