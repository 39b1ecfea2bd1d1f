/* The descriptor of the tool, for its slot index and its `next` table. */
#ifndef CLBUF_LAYER_PROFILE_PROFILE_H
#define CLBUF_LAYER_PROFILE_PROFILE_H

#include "layer/tool.h"

extern Tool profile_tool;

#endif
