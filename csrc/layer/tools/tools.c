/* Every tool, in the order in which they run. `kernels_tool` is last, since it does not forward a launch. */
#include "layer/tool.h"

extern Tool host_access_tool, lifetimes_tool, hazards_tool, record_tool, profile_tool, accelerate_tool, kernels_tool;

Tool *const AVAILABLE_TOOLS[] = {
    &host_access_tool, &lifetimes_tool,  &hazards_tool, &record_tool,
    &profile_tool,     &accelerate_tool, &kernels_tool, nullptr,
};
