// Bare libfprint on its first reader, as the floor of scripts/bench.
//
// It reads one command a line, where fingers are numbered as they were enrolled:
//
//   enroll                  takes a finger's touches
//   verify FINGER           takes a touch, and writes the finger if it matches and else -1, as soon as that is known
//   identify COUNT [FIRST]  likewise, for the first finger that matches among those below COUNT
//   minutiae                takes a touch, and writes the x, y and angle of each of its minutiae
//   save FINGER             writes the finger's print in Base64, as fprintd would store it
//   load BASE64             enrolls a print that was saved
//
// It writes "armed" whenever it wants a touch, and "done" after each command.
#include <fprint.h>
#include <stdio.h>

static FpDevice *device;
static GPtrArray *prints;

static void say(const char *line) {
  puts(line);
  fflush(stdout);
}

static void sensor_changed(void) {
  static gboolean was_armed;
  gboolean is_armed = fp_device_get_finger_status(device) == FP_FINGER_STATUS_NEEDED;
  if (is_armed && !was_armed) say("armed");
  was_armed = is_armed;
}

static void decided(FpDevice *reader, FpPrint *match, FpPrint *touch, gpointer data, GError *error) {
  guint finger;
  printf("%d\n", match != NULL && g_ptr_array_find(prints, match, &finger) ? (int)finger : -1);
  fflush(stdout);
}

// A serialized print is "FP3" and a GVariant, whose last member holds three arrays for each touch.
static void write_minutiae(FpPrint *print) {
  g_autofree guchar *data = NULL;
  gsize length, count;
  if (print == NULL || !fp_print_serialize(print, &data, &length, NULL)) return say("");
  g_autoptr(GBytes) body = g_bytes_new(data + 3, length - 3);
  g_autoptr(GVariant) fields = g_variant_new_from_bytes(G_VARIANT_TYPE("(issbymsmsia{sv}v)"), body, FALSE);
  g_autoptr(GVariant) payload = NULL, touches = NULL, xs = NULL, ys = NULL, angles = NULL;
  g_variant_get_child(fields, 9, "v", &payload);
  touches = g_variant_get_child_value(payload, 0);
  g_variant_get_child(touches, 0, "(@ai@ai@ai)", &xs, &ys, &angles);
  const gint32 *x = g_variant_get_fixed_array(xs, &count, 4), *y = g_variant_get_fixed_array(ys, &count, 4);
  const gint32 *angle = g_variant_get_fixed_array(angles, &count, 4);
  for (gsize i = 0; i < count; i++) printf("%d %d %d ", x[i], y[i], angle[i]);
  say("");
}

static gboolean obey(GIOChannel *channel, GIOCondition condition, gpointer data) {
  static char line[1 << 16];
  unsigned number, first = 0;
  gsize length;
  if (fgets(line, sizeof line, stdin) == NULL) exit(0);
  if (sscanf(line, "verify %u", &number) == 1) {
    fp_device_verify_sync(device, prints->pdata[number], NULL, decided, NULL, NULL, NULL, NULL);
  } else if (sscanf(line, "identify %u %u", &number, &first) >= 1) {
    g_autoptr(GPtrArray) gallery = g_ptr_array_copy(prints, (GCopyFunc)g_object_ref, NULL);
    g_ptr_array_set_size(gallery, (gint)number);
    g_ptr_array_remove_range(gallery, 0, first);
    fp_device_identify_sync(device, gallery, NULL, decided, NULL, NULL, NULL, NULL);
  } else if (g_str_has_prefix(line, "minutiae")) {
    g_autoptr(GPtrArray) nobody = g_ptr_array_new();
    g_autoptr(FpPrint) touch = NULL;
    fp_device_identify_sync(device, nobody, NULL, NULL, NULL, NULL, &touch, NULL);
    write_minutiae(touch);
  } else if (sscanf(line, "save %u", &number) == 1) {
    g_autofree guchar *data = NULL;
    if (!fp_print_serialize(prints->pdata[number], &data, &length, NULL)) exit(1);
    g_autofree gchar *text = g_base64_encode(data, length);
    say(text);
  } else if (g_str_has_prefix(line, "load ")) {
    guchar *data = g_base64_decode_inplace(line + 5, &length);
    g_ptr_array_add(prints, fp_print_deserialize(data, length, NULL));
  } else {
    FpPrint *print = fp_device_enroll_sync(device, fp_print_new(device), NULL, NULL, NULL, NULL);
    if (print == NULL) exit(1);
    g_ptr_array_add(prints, print);
  }
  say("done");
  return G_SOURCE_CONTINUE;
}

int main(void) {
  GPtrArray *devices = fp_context_get_devices(fp_context_new());
  if (devices->len == 0 || !fp_device_open_sync(device = devices->pdata[0], NULL, NULL)) return 1;
  prints = g_ptr_array_new_with_free_func(g_object_unref);
  g_signal_connect(device, "notify::finger-status", sensor_changed, NULL);
  g_io_add_watch(g_io_channel_unix_new(0), G_IO_IN | G_IO_HUP, obey, NULL);
  say("done");
  g_main_loop_run(g_main_loop_new(NULL, FALSE));
}
