#include "instrumentation/driver_objects.h"

#include "instrumentation/instrumented_program.h"
#include "instrumentation/shadow.h"

static size_t count_shadows(const ListNode *states) {
  size_t count = 0;
  FOR_EACH (InitializationState, state, states, link) count += state->shadow.handle != nullptr;
  return count;
}

size_t count_driver_objects(const KernelChecker *checker) {
  size_t count = checker->page_count + count_shadows(&checker->shadows) + count_shadows(&checker->released_shadows);
  FOR_EACH (InstrumentedProgram, program, &checker->programs, link) count += program->handle != nullptr;
  for (const DeviceChannel *channel = checker->channels; channel; channel = channel->next)
    count += channel->side_queue != nullptr;
  return count;
}
