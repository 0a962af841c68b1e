// Preloaded into a program, it tells whoever reads the pipe with that program's name in the folder HEAP_PIPES how many
// bytes are allocated and not freed.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void *answer(void *path) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  for (int pipe; (pipe = open(path, O_WRONLY)) >= 0; close(pipe)) {
    struct mallinfo2 heap = mallinfo2();
    dprintf(pipe, "%zu\n", heap.uordblks + heap.hblkhd);
  }
  return NULL;
}

__attribute__((constructor)) static void start(void) {
  pthread_t thread;
  char *path;
  if (asprintf(&path, "%s/%s", getenv("HEAP_PIPES"), program_invocation_short_name) < 0) abort();
  pthread_create(&thread, NULL, answer, path);
}
