#pragma once
#include <malloc.h>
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
