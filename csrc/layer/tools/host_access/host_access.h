/* The descriptor of the tool, for its slot index and its `next` table. */
#ifndef CLBUF_LAYER_HOST_ACCESS_HOST_ACCESS_H
#define CLBUF_LAYER_HOST_ACCESS_HOST_ACCESS_H

#include "layer/tool.h"

extern Tool host_access_tool;

#endif
