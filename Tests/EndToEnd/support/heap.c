// Preloaded into an agent, it tells whoever reads the pipe HEAP_PIPE how many bytes are allocated and not freed.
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
  pthread_create(&thread, NULL, answer, getenv("HEAP_PIPE"));
}
