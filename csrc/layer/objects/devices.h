/* The properties of the devices that the program uses. These call the driver, so do not hold the lock. */
#ifndef CLBUF_LAYER_OBJECTS_DEVICES_H
#define CLBUF_LAYER_OBJECTS_DEVICES_H

#include "driver/device.h"

/* The result is never freed. It is nullptr if a required query fails. */
[[nodiscard]] const Device *get_device(cl_device_id id);

/* Returns the first device of `context`, or nullptr. Sets `common`, if given, to the merged capabilities of all. */
[[nodiscard]] const Device *query_context_devices(cl_context context, Device *common);

/* Whether `address` is in the driver library of a cached device. */
bool is_driver_code(void *address);

#endif
