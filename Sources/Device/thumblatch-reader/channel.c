// The socket to the agent.
#include <errno.h>
#include <glib-unix.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "reader.h"

static void read_exactly(void *buffer, size_t size) {
  for (size_t have = 0; have < size;) {
    ssize_t count = read(STDIN_FILENO, (char *)buffer + have, size - have);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) _exit(0);
    have += count;
  }
}

static gboolean read_request(int descriptor, GIOCondition condition, gpointer handle) {
  uint32_t length;
  read_exactly(&length, sizeof length);
  length = GUINT32_FROM_LE(length);
  g_autofree uint8_t *body = g_malloc(length);
  read_exactly(body, length);
  ((void (*)(Fields *))handle)(&(Fields){body, length});
  return G_SOURCE_CONTINUE;
}

void take_requests(void (*handle)(Fields *)) {
  g_unix_fd_add(STDIN_FILENO, G_IO_IN | G_IO_HUP | G_IO_ERR, read_request, handle);
}

static const uint8_t *take_bytes(Fields *fields, size_t count) {
  if (count > fields->left) g_error("A request of the agent is cut short.");
  fields->left -= count;
  fields->next += count;
  return fields->next - count;
}

uint32_t take_number(Fields *fields) {
  uint32_t number;
  memcpy(&number, take_bytes(fields, sizeof number), sizeof number);
  return GUINT32_FROM_LE(number);
}

FpPrint *take_print(Fields *fields) {
  uint32_t length = take_number(fields);
  return fp_print_deserialize(take_bytes(fields, length), length, NULL);
}

static void put_number(GByteArray *message, uint32_t number) {
  number = GUINT32_TO_LE(number);
  g_byte_array_append(message, (uint8_t *)&number, sizeof number);
}

static void put_bytes(GByteArray *message, const void *bytes, size_t count) {
  put_number(message, count);
  if (count > 0) g_byte_array_append(message, bytes, count);
}

void report(uint32_t kind, const char *layout, ...) {
  g_autoptr(GByteArray) message = g_byte_array_new();
  put_number(message, 0);
  put_number(message, kind);
  va_list values;
  va_start(values, layout);
  for (; *layout; layout++) {
    if (*layout == 'n') {
      put_number(message, va_arg(values, uint32_t));
    } else if (*layout == 't') {
      const char *text = va_arg(values, const char *);
      put_bytes(message, text, text ? strlen(text) : 0);
    } else {
      FpPrint *print = va_arg(values, FpPrint *);
      g_autofree guchar *bytes = NULL;
      gsize count = 0;
      if (print) fp_print_serialize(print, &bytes, &count, NULL);
      put_bytes(message, bytes, count);
    }
  }
  va_end(values);

  uint32_t length = GUINT32_TO_LE(message->len - sizeof length);
  memcpy(message->data, &length, sizeof length);
  for (size_t sent = 0; sent < message->len;) {
    ssize_t count = write(STDIN_FILENO, message->data + sent, message->len - sent);
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) _exit(0);
    sent += count;
  }
}
