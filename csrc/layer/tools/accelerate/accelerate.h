/* The descriptor of the tool, for its slot index and its `next` table. */
#ifndef CLBUF_LAYER_ACCELERATE_ACCELERATE_H
#define CLBUF_LAYER_ACCELERATE_ACCELERATE_H

#include "layer/tool.h"

extern Tool accelerate_tool;

#endif
