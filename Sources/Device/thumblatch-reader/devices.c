// The readers that libfprint finds, each under a number that is never used again.
#include <fp-image-device.h>
#include <string.h>

#include "reader.h"

static FpContext *context;
static char *library_version;

static uint32_t number_of(FpDevice *device) {
  return GPOINTER_TO_UINT(g_object_get_data(G_OBJECT(device), "thumblatch-number"));
}

FpDevice *device_numbered(uint32_t number) {
  GPtrArray *devices = fp_context_get_devices(context);
  for (guint index = 0; index < devices->len; index++) {
    if (number_of(devices->pdata[index]) == number) return devices->pdata[index];
  }
  return NULL;
}

void describe_device(FpDevice *device) {
  FpDeviceFeature features = fp_device_get_features(device);
  uint32_t flags = (features & FP_DEVICE_FEATURE_IDENTIFY ? CAN_IDENTIFY : 0) |
                   (features & FP_DEVICE_FEATURE_STORAGE ? CAN_STORE : 0) |
                   (features & FP_DEVICE_FEATURE_STORAGE_LIST ? CAN_LIST : 0) |
                   (features & FP_DEVICE_FEATURE_STORAGE_DELETE ? CAN_DELETE : 0) |
                   (features & FP_DEVICE_FEATURE_STORAGE_CLEAR ? CAN_CLEAR : 0) |
                   (features & FP_DEVICE_FEATURE_ALWAYS_ON ? IS_ALWAYS_ON : 0) |
                   (G_TYPE_CHECK_INSTANCE_TYPE(device, FP_TYPE_IMAGE_DEVICE) ? IS_IMAGE_READER : 0);
  report(REPORT_DEVICE, "nnnttt", number_of(device), flags, fp_device_get_nr_enroll_stages(device),
         fp_device_get_driver(device), fp_device_get_device_id(device), fp_device_get_name(device));
}

// An image reader's state is a private property, so a libfprint that lacks it is allowed for.
static bool is_switching_off(FpDevice *device) {
  GParamSpec *property = g_object_class_find_property(G_OBJECT_GET_CLASS(device), "fpi-image-device-state");
  if (property == NULL || !G_IS_PARAM_SPEC_ENUM(property)) return false;
  gint number;
  g_object_get(device, property->name, &number, NULL);
  GEnumValue *state = g_enum_get_value(G_PARAM_SPEC_ENUM(property)->enum_class, number);
  return state && g_str_has_suffix(state->value_name, "_DEACTIVATING");
}

static void report_state(FpDevice *device) {
  FpFingerStatusFlags finger = fp_device_get_finger_status(device);
  uint32_t flags = (finger & FP_FINGER_STATUS_NEEDED ? STATE_WANTS_FINGER : 0) |
                   (finger & FP_FINGER_STATUS_PRESENT ? STATE_FEELS_FINGER : 0) |
                   (fp_device_get_temperature(device) == FP_TEMPERATURE_HOT ? STATE_HOT : 0) |
                   (is_switching_off(device) ? STATE_SWITCHING_OFF : 0);
  report(REPORT_STATE, "nn", number_of(device), flags);
}

static void report_removal(FpDevice *device) { report(REPORT_REMOVED, "n", number_of(device)); }

static void add_device(FpContext *source, FpDevice *device) {
  static uint32_t last_number;
  g_object_set_data(G_OBJECT(device), "thumblatch-number", GUINT_TO_POINTER(++last_number));
  g_signal_connect(device, "notify::finger-status", G_CALLBACK(report_state), NULL);
  g_signal_connect(device, "notify::temperature", G_CALLBACK(report_state), NULL);
  g_signal_connect(device, "notify::fpi-image-device-state", G_CALLBACK(report_state), NULL);
  g_signal_connect(device, "removed", G_CALLBACK(report_removal), NULL);
  describe_device(device);
}

static const char *after(const char *opening, const char *text) {
  return g_str_has_prefix(text, opening) ? text + strlen(opening) : NULL;
}

// libfprint has no call for its version, nor for why it passed over a device. It only logs them, on the main thread.
static GLogWriterOutput read_log(GLogLevelFlags level, const GLogField *fields, gsize count, gpointer unused) {
  for (gsize index = 0; index < count; index++) {
    if (strcmp(fields[index].key, "MESSAGE") != 0 || fields[index].length >= 0) continue;
    const char *message = fields[index].value, *rest;
    if ((rest = after("Initializing FpContext (libfprint version ", message))) {
      library_version = g_strndup(rest, strcspn(rest, ")"));
    } else if ((rest = after("Ignoring device due to initialization error: ", message))) {
      report(REPORT_REFUSED, "t", rest);
    }
  }
  return g_log_writer_default(level, fields, count, NULL);
}

void find_devices(uint32_t confinement) {
  g_log_set_writer_func(read_log, NULL, NULL);
  context = fp_context_new();
  report(REPORT_HELLO, "nnt", WIRE_VERSION, confinement, library_version);
  g_signal_connect(context, "device-added", G_CALLBACK(add_device), NULL);
  fp_context_enumerate(context);
  report(REPORT_DONE, "nt", OUTCOME_SUCCESS, NULL);
}
