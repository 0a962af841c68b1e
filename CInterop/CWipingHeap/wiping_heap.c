// Zeroes every heap block as it is freed.
//
// A PIN, token or fingerprint image is copied by code that cannot be told to wipe it: Swift's arrays and
// strings, the JSON coder, libcurl, SQLite and libfprint. All of them end in free or realloc.
#define _GNU_SOURCE
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

// The sanitizers bring their own allocator.
#if !__has_feature(address_sanitizer) && !__has_feature(thread_sanitizer)

extern void __libc_free(void *block);

void free(void *block) {
  if (block == NULL) return;
  explicit_bzero(block, malloc_usable_size(block));
  __libc_free(block);
}

// glibc's realloc would release the old block without passing through free.
void *realloc(void *block, size_t size) {
  if (block == NULL) return malloc(size);
  if (size == 0) {
    free(block);
    return NULL;
  }
  size_t held = malloc_usable_size(block);
  if (size <= held && size >= held / 2) return block;
  void *moved = malloc(size);
  if (moved == NULL) return NULL;
  memcpy(moved, block, size < held ? size : held);
  free(block);
  return moved;
}

#endif
