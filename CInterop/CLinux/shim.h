#pragma once
#include <malloc.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/timex.h>

// prctl is variadic, so Swift cannot call it.
static inline int linux_prctl(int option, unsigned long value) { return prctl(option, value, 0, 0, 0); }

// glibc declares this one only to programs that ask for all its extensions, which Swift does not.
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t *actions, int first);
