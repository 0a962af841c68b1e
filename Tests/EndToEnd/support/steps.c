// Preloaded into the agent by steps.py. Before each call that changes something under $STEP_FOLDER, it sends
// "call path" to $STEP_SOCKET and waits for one byte: zero to go on, or the errno to fail with. With $STEP_READS
// it does so before each read too.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static int ask(const char *call, const char *path) {
  const char *folder = getenv("STEP_FOLDER");
  if (strncmp(path, folder, strlen(folder)) != 0) return 0;
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", getenv("STEP_SOCKET"));
  char question[PATH_MAX + 16];
  int length = snprintf(question, sizeof question, "%s %s", call, path);
  int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  unsigned char answer;
  if (connect(connection, (struct sockaddr *)&address, sizeof address) != 0 ||
      send(connection, question, length, 0) != length ||
      TEMP_FAILURE_RETRY(recv(connection, &answer, 1, 0)) != 1)
    abort();
  close(connection);
  if (answer) errno = answer;
  return answer;
}

static int ask_about(const char *call, int file) {
  char link[32], path[PATH_MAX] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 ? ask(call, path) : 0;
}

#define STEP(type, name, parameters, arguments, question)             \
  type name parameters {                                              \
    if (question) return -1;                                          \
    return ((type(*) parameters)dlsym(RTLD_NEXT, #name)) arguments;   \
  }

static int ask_about_read(int file) { return getenv("STEP_READS") ? ask_about("read", file) : 0; }

STEP(ssize_t, read, (int f, void *b, size_t n), (f, b, n), ask_about_read(f))
STEP(ssize_t, pread, (int f, void *b, size_t n, off_t o), (f, b, n, o), ask_about_read(f))
STEP(ssize_t, pread64, (int f, void *b, size_t n, off64_t o), (f, b, n, o), ask_about_read(f))
STEP(ssize_t, write, (int f, const void *b, size_t n), (f, b, n), ask_about("write", f))
STEP(ssize_t, pwrite, (int f, const void *b, size_t n, off_t o), (f, b, n, o), ask_about("write", f))
STEP(ssize_t, pwrite64, (int f, const void *b, size_t n, off64_t o), (f, b, n, o), ask_about("write", f))
STEP(int, ftruncate, (int f, off_t n), (f, n), ask_about("truncate", f))
STEP(int, ftruncate64, (int f, off64_t n), (f, n), ask_about("truncate", f))
STEP(int, fsync, (int f), (f), ask_about("sync", f))
STEP(int, fdatasync, (int f), (f), ask_about("sync", f))
STEP(int, mkdir, (const char *p, mode_t m), (p, m), ask("mkdir", p))
STEP(int, rename, (const char *p, const char *q), (p, q), ask("rename", p))
STEP(int, unlink, (const char *p), (p), ask("unlink", p))
