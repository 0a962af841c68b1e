#pragma once
#include <fprint.h>
#include <fp-image-device.h>

// g_object_get is variadic, so Swift cannot call it.
static inline gboolean fprint_device_is_removed(FpDevice *device) {
  gboolean removed = FALSE;
  g_object_get(device, "removed", &removed, NULL);
  return removed;
}
