// Bare libfprint on its first reader, as the floor of scripts/bench.
//
// It reads one command a line: "enroll", "verify FINGER" or "identify COUNT", where fingers are numbered as they were
// enrolled. It writes "armed" whenever it wants a touch, a search's finger or -1 as soon as that is known, and "done".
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

static gboolean obey(GIOChannel *channel, GIOCondition condition, gpointer data) {
  char line[32];
  unsigned number;
  if (fgets(line, sizeof line, stdin) == NULL) exit(0);
  if (sscanf(line, "verify %u", &number) == 1) {
    fp_device_verify_sync(device, prints->pdata[number], NULL, decided, NULL, NULL, NULL, NULL);
  } else if (sscanf(line, "identify %u", &number) == 1) {
    g_autoptr(GPtrArray) gallery = g_ptr_array_copy(prints, (GCopyFunc)g_object_ref, NULL);
    g_ptr_array_set_size(gallery, (gint)number);
    fp_device_identify_sync(device, gallery, NULL, decided, NULL, NULL, NULL, NULL);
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
