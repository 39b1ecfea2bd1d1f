/* Works out which host memory a command lets the driver use. Hold the layer's lock for both of these. */
#ifndef CLBUF_LAYER_RECORD_USAGES_H
#define CLBUF_LAYER_RECORD_USAGES_H

#include "model/call.h"

/* The driver is about to get the call. */
void capture_for_call(const Call *call);

/* The driver has taken the call, as this command. */
void begin_call_usages(const Call *call, Epoch command);

#endif
