/* Says what a command does, with how many bytes, and with which kind of host memory. */
#ifndef CLBUF_LAYER_PROFILE_ACTIONS_H
#define CLBUF_LAYER_PROFILE_ACTIONS_H

#include "layer/tools/profile/counters.h"
#include "model/call.h"

void describe_call(const Call *call, CallSiteKey *key);

/* The kind of host memory that a buffer with these flags has behind it, or else `default_value`. */
HostKind get_host_kind(cl_mem_flags flags, HostKind default_value);

#endif
