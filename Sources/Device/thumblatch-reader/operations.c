// The agent's requests, each turned into one call of libfprint.
#include "reader.h"

// G_USB_DEVICE_ERROR_TIMED_OUT. libfprint passes on libgusb's errors, but does not include its header.
#define USB_ERROR_DOMAIN "g-usb-device-error-quark"
#define USB_ERROR_TIMED_OUT 2

// The one that is under way.
static struct {
  uint32_t kind;
  FpDevice *device;
  GCancellable *cancellable;
  // Those to match or delete, or the one to enroll into.
  GPtrArray *prints;
} operation;

static uint32_t outcome_of(const GError *error) {
  if (error == NULL) return OUTCOME_SUCCESS;
  if (g_error_matches(error, G_IO_ERROR, G_IO_ERROR_CANCELLED)) return OUTCOME_CANCELLED;
  if (g_error_matches(error, g_quark_try_string(USB_ERROR_DOMAIN), USB_ERROR_TIMED_OUT)) return OUTCOME_TIMED_OUT;
  if (error->domain == FP_DEVICE_RETRY) {
    switch (error->code) {
      case FP_DEVICE_RETRY_TOO_SHORT: return OUTCOME_RETRY_TOO_SHORT;
      case FP_DEVICE_RETRY_CENTER_FINGER: return OUTCOME_RETRY_CENTER_FINGER;
      case FP_DEVICE_RETRY_REMOVE_FINGER: return OUTCOME_RETRY_REMOVE_FINGER;
      default: return OUTCOME_RETRY_GENERAL;
    }
  }
  if (error->domain == FP_DEVICE_ERROR) {
    switch (error->code) {
      case FP_DEVICE_ERROR_REMOVED: return OUTCOME_REMOVED;
      case FP_DEVICE_ERROR_TOO_HOT: return OUTCOME_TOO_HOT;
      case FP_DEVICE_ERROR_DATA_FULL: return OUTCOME_FULL;
      case FP_DEVICE_ERROR_DATA_DUPLICATE: return OUTCOME_DUPLICATE;
      case FP_DEVICE_ERROR_DATA_NOT_FOUND: return OUTCOME_NOT_FOUND;
    }
  }
  return OUTCOME_FAULT;
}

static void report_verdict(FpDevice *device, FpPrint *match, FpPrint *scanned, gpointer unused, GError *retry) {
  if (retry) return report(REPORT_RETRY, "n", outcome_of(retry));
  guint index = 0;
  uint32_t position = match && g_ptr_array_find(operation.prints, match, &index) ? index + 1 : 0;
  FpImage *image = scanned ? fp_print_get_image(scanned) : NULL;
  report(REPORT_VERDICT, "nnnp", position, image ? fp_image_get_width(image) : 0,
         image ? fp_image_get_height(image) : 0, image ? scanned : NULL);
}

static void report_stage(FpDevice *device, gint done, FpPrint *print, gpointer unused, GError *retry) {
  if (retry) return report(REPORT_RETRY, "n", outcome_of(retry));
  report(REPORT_STAGE, "nn", done, fp_device_get_nr_enroll_stages(device));
}

static void finish_enrollment(FpDevice *device, GAsyncResult *result, GError **error) {
  g_autoptr(FpPrint) enrolled = fp_device_enroll_finish(device, result, error);
  FpPrint *template = operation.prints->pdata[0];
  g_autoptr(GVariant) handle = NULL;
  g_object_get(template, "fpi-data", &handle, NULL);
  if (enrolled) {
    report(REPORT_PRINT, "p", enrolled);
  } else if (handle && fp_print_get_device_stored(template)) {
    report(REPORT_PRINT, "p", template);
  }
}

static void finish(GObject *source, GAsyncResult *result, gpointer unused) {
  FpDevice *device = operation.device;
  g_autoptr(GError) error = NULL;
  // Otherwise a late cancel would hide a success, and with it a print that the chip has stored.
  g_task_set_check_cancellable(G_TASK(result), FALSE);
  switch (operation.kind) {
    case REQUEST_OPEN:
      // Some drivers learn their number of stages only now.
      if (fp_device_open_finish(device, result, &error)) describe_device(device);
      break;
    case REQUEST_CLOSE: fp_device_close_finish(device, result, &error); break;
    case REQUEST_CLEAR: fp_device_clear_storage_finish(device, result, &error); break;
    case REQUEST_DELETE: fp_device_delete_print_finish(device, result, &error); break;
    case REQUEST_ENROLL: finish_enrollment(device, result, &error); break;
    case REQUEST_LIST: {
      g_autoptr(GPtrArray) prints = fp_device_list_prints_finish(device, result, &error);
      for (guint index = 0; prints && index < prints->len; index++) report(REPORT_PRINT, "p", prints->pdata[index]);
      break;
    }
    case REQUEST_MATCH:
      if (operation.prints->len == 1) {
        fp_device_verify_finish(device, result, NULL, NULL, &error);
      } else {
        fp_device_identify_finish(device, result, NULL, NULL, &error);
      }
  }
  // A driver may end a cancelled operation with an error of its own. A real fault shows again at the next.
  uint32_t outcome = outcome_of(error);
  bool is_fault = outcome == OUTCOME_FAULT || outcome == OUTCOME_TIMED_OUT;
  if (is_fault && g_cancellable_is_cancelled(operation.cancellable)) outcome = OUTCOME_CANCELLED;
  g_clear_pointer(&operation.prints, g_ptr_array_unref);
  g_clear_object(&operation.cancellable);
  g_clear_object(&operation.device);
  report(REPORT_DONE, "nt", outcome, error ? error->message : NULL);
}

static void start(uint32_t kind, Fields *fields) {
  FpDevice *device = device_numbered(take_number(fields));
  if (device == NULL) return report(REPORT_DONE, "nt", OUTCOME_REMOVED, NULL);
  g_autoptr(GPtrArray) prints = g_ptr_array_new_with_free_func(g_object_unref);
  for (uint32_t count = kind == REQUEST_MATCH ? take_number(fields) : kind == REQUEST_DELETE; count > 0; count--) {
    FpPrint *print = take_print(fields);
    if (print == NULL) return report(REPORT_DONE, "nt", OUTCOME_FAULT, "libfprint cannot read a stored print");
    g_ptr_array_add(prints, print);
  }
  GCancellable *cancellable = operation.cancellable = g_cancellable_new();
  operation.kind = kind;
  operation.device = g_object_ref(device);
  operation.prints = g_ptr_array_ref(prints);

  switch (kind) {
    case REQUEST_OPEN: return fp_device_open(device, NULL, finish, NULL);
    case REQUEST_CLOSE: return fp_device_close(device, NULL, finish, NULL);
    case REQUEST_LIST: return fp_device_list_prints(device, NULL, finish, NULL);
    case REQUEST_CLEAR: return fp_device_clear_storage(device, NULL, finish, NULL);
    case REQUEST_DELETE: return fp_device_delete_print(device, prints->pdata[0], NULL, finish, NULL);
    case REQUEST_MATCH:
      if (prints->len == 1) {
        return fp_device_verify(device, prints->pdata[0], cancellable, report_verdict, NULL, NULL, finish, NULL);
      }
      return fp_device_identify(device, prints, cancellable, report_verdict, NULL, NULL, finish, NULL);
    case REQUEST_ENROLL: {
      // The template names nobody, so libfprint draws a random id for the chip's record. With a user name,
      // focaltech_moc would delete every record that has the same name and finger.
      FpPrint *template = g_object_ref_sink(fp_print_new(device));
      g_ptr_array_add(prints, template);
      fp_print_set_finger(template, take_number(fields));
      return fp_device_enroll(device, template, cancellable, report_stage, NULL, NULL, finish, NULL);
    }
    default: g_error("The agent sent a request of the unknown kind %u.", kind);
  }
}

// A finger may have landed since the agent decided, and only a reader that stays armed sees it lift.
static void cancel(bool despite_finger) {
  if (operation.device == NULL) return;
  bool feels_finger = fp_device_get_finger_status(operation.device) & FP_FINGER_STATUS_PRESENT;
  if (despite_finger || !feels_finger) g_cancellable_cancel(operation.cancellable);
}

static gboolean end_wait(gpointer token) {
  report(REPORT_WAITED, "n", GPOINTER_TO_UINT(token));
  return G_SOURCE_REMOVE;
}

void handle_request(Fields *fields) {
  uint32_t kind = take_number(fields);
  if (kind == REQUEST_CANCEL) {
    cancel(take_number(fields));
  } else if (kind == REQUEST_WAIT) {
    gpointer token = GUINT_TO_POINTER(take_number(fields));
    g_timeout_add_full(G_PRIORITY_LOW, take_number(fields), end_wait, token, NULL);
  } else {
    start(kind, fields);
  }
}
