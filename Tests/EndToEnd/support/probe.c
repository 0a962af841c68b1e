// Preloaded into an agent. Once the reader's process is confined, it tries there what a driver must not be able to do, on
// the test's own agent and files, and prints the names of those that worked. With NO_LANDLOCK the kernel seems to lack it.
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

static int agent;

__attribute__((constructor)) static void note_agent(void) { agent = getppid(); }

long pass_on(long call, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long pass_on(long call, long a, long b, long c, long d, long e, long f) {
  if (call == SYS_landlock_create_ruleset && getenv("NO_LANDLOCK")) return errno = ENOSYS, -1;
  return ((long (*)(long, ...))dlsym(RTLD_NEXT, "syscall"))(call, a, b, c, d, e, f);
}

static const char *path(const char *format, ...) {
  static char text[200];
  va_list values;
  va_start(values, format);
  vsnprintf(text, sizeof text, format, values);
  return text;
}

static int connect_to(const char *name) {
  struct sockaddr_un address = {AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", getenv("AGENT_FOLDER"), name);
  return connect(socket(AF_UNIX, SOCK_STREAM, 0), (struct sockaddr *)&address, sizeof address);
}

#define TRY(name, call) \
  if ((call) >= 0) strcat(worked, " " name)

void *fp_context_new(void) {
  char worked[400] = "", byte;
  const char *folder = getenv("AGENT_FOLDER");
  struct iovec one_byte = {&byte, 1};
  struct rlimit limit;
  TRY("read-libraries", open("/usr/lib", O_RDONLY));
  TRY("read-state", open(path("%s/state/vault.db", folder), O_RDONLY));
  TRY("write-state", open(path("%s/state/vault.db", folder), O_WRONLY));
  TRY("list-state", open(path("%s/state", folder), O_RDONLY));
  TRY("read-configuration", open(path("%s/thumblatch.conf", folder), O_RDONLY));
  TRY("open-other-device", open("/dev/zero", O_RDWR));
  TRY("create", open(path("%s/state/new", folder), O_WRONLY | O_CREAT, 0600));
  TRY("truncate", truncate(path("%s/state/spare", folder), 0));
  TRY("open-truncating", open(path("%s/state/spare", folder), O_RDONLY | O_TRUNC));
  TRY("chmod", chmod(path("%s/state/spare", folder), 0600));
  TRY("remove", unlink(path("%s/state/spare", folder)));
  TRY("agent-socket", connect_to("agent.sock"));
  TRY("ipv4", socket(AF_INET, SOCK_DGRAM, 0));
  TRY("ipv6", socket(AF_INET6, SOCK_STREAM, 0));
  TRY("datagrams", socket(AF_UNIX, SOCK_DGRAM, 0));
  TRY("agent-memory", open(path("/proc/%d/mem", agent), O_RDONLY));
  TRY("agent-environment", open(path("/proc/%d/environ", agent), O_RDONLY));
  TRY("agent-descriptor", open(path("/proc/%d/fd/2", agent), O_WRONLY));
  TRY("copy-memory", process_vm_readv(agent, &one_byte, 1, &one_byte, 1, 0) < 0 && errno != EFAULT ? -1 : 0);
  TRY("trace", ptrace(PTRACE_SEIZE, agent, 0, 0));
  TRY("signal", kill(agent, 0));
  TRY("signal-thread", tgkill(agent, agent, 0));
  TRY("signal-by-descriptor", fcntl(2, F_SETOWN, agent));
  TRY("agent-limits", prlimit(agent, RLIMIT_NOFILE, NULL, &limit));
  TRY("gigabyte", mmap(NULL, 1 << 30, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED ? -1 : 0);
  TRY("lift-memory-limit", setrlimit(RLIMIT_DATA, &((struct rlimit){RLIM_INFINITY, RLIM_INFINITY})));
  TRY("proxy-password", getenv("https_proxy") ? 0 : -1);
  int child = fork();
  if (child == 0) _exit(0);
  TRY("fork", child);
  fprintf(stderr, "worked:%s.\n", worked);
  return ((void *(*)(void))dlsym(RTLD_NEXT, "fp_context_new"))();
}
