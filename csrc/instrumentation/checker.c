#include "instrumentation/instrumented_program.h"
#include "instrumentation/log_pool.h"
#include "instrumentation/shadow.h"

KernelChecker *kernel_checker_new(cl_context context) {
  KernelChecker *checker = malloc(sizeof *checker);
  if (!checker) return nullptr;
  *checker = (KernelChecker){.context = context};
  ListNode *lists[] = {&checker->programs,         &checker->pages,   &checker->open_pages,
                       &checker->faulted_launches, &checker->shadows, &checker->released_shadows,
                       &checker->readbacks};
  for (size_t i = 0; i < COUNT_OF(lists); i++) list_init(lists[i]);
  return checker;
}

void kernel_checker_free(KernelChecker *checker) {
  if (!checker) return;
  free_log_pool(checker);
  free_shadows(checker);
  free_instrumented_programs(checker);
  for (DeviceChannel *channel; (channel = checker->channels); device_channel_free(channel))
    checker->channels = channel->next;
  free(checker);
}

bool set_unchecked(Coverage *coverage, const char *reason, const char *hint) {
  coverage->level = COVERAGE_NONE;
  coverage->reason = format_string("%s", reason);
  coverage->hint = format_string("%s", hint);
  return false;
}

/* Adds `created`, which may be nullptr, unless the device has a channel. */
static DeviceChannel *find_or_add_channel(KernelChecker *checker, cl_device_id device, DeviceChannel *created) {
  model_lock();
  DeviceChannel **link = &checker->channels;
  while (*link && (*link)->device != device) link = &(*link)->next;
  if (!*link) *link = created;
  DeviceChannel *channel = *link;
  model_unlock();
  return channel;
}

const DeviceChannel *get_device_channel(KernelChecker *checker, const Device *device) {
  DeviceChannel *channel = find_or_add_channel(checker, device->id, nullptr);
  if (channel) return channel;
  DeviceChannel *created = device_channel_new(checker->context, device);
  channel = find_or_add_channel(checker, device->id, created);
  if (created && created != channel) device_channel_free(created);
  return channel;
}

bool has_uncollected_launches(const KernelChecker *checker) {
  return checker->pending_launch_count || !list_is_empty(&checker->faulted_launches) || checker->readback_count ||
         !list_is_empty(&checker->released_shadows);
}

void collect_kernel_findings(KernelChecker *checker, CollectionScope scope, KernelFindingList *findings) {
  collect_launch_findings(checker, scope, findings);
  collect_readback_findings(checker, findings);
  free_released_shadows(checker);
}
