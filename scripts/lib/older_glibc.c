// Debian unstable's Swift runtime was compiled against a glibc that has these functions, and Debian 12's lacks them.
// They are hidden, so the libraries that a program loads still get the system's own.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC visibility push(hidden)

// The C23 forms of these three differ only in taking "0b" as the prefix of a binary number.
long __isoc23_strtol(const char *text, char **end, int base) { return strtol(text, end, base); }

long long __isoc23_strtoll(const char *text, char **end, int base) { return strtoll(text, end, base); }

int __isoc23_sscanf(const char *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int count = vsscanf(text, format, values);
  va_end(values);
  return count;
}

size_t strlcpy(char *target, const char *source, size_t size) {
  snprintf(target, size, "%s", source);
  return strlen(source);
}
