#include "layer/tools/record/memories.h"

#include "layer/tools/record/contents.h"
#include "layer/tools/record/host.h"
#include "layer/tools/record/journal.h"
#include "layer/tools/record/mappings.h"

static Range get_host_range(const Memory *memory) {
  return (Range){(uintptr_t)memory->host, (uintptr_t)memory->host + memory->size};
}

static void describe_image(const MemoryRecord *record) {
  cl_image_format format = record->shape.format;
  entry_add_text("shape", get_image_kind(&record->shape)->name);
  entry_add_text("order", find_channel_order(format)->name);
  entry_add_text("type", find_channel_type(format)->name);
  entry_add_number("pixel_size", record->shape.pixel_size);
  entry_add_numbers("sizes", record->shape.sizes, 3);
  entry_add_numbers("pitches", (size_t[]){record->shape.row_pitch, record->shape.slice_pitch}, 2);
}

void record_memory(const MemoryRecord *record, const void *host) {
  const Memory *memory = record->memory;
  SourceLocation location = memory->label.location;
  bool is_svm = memory->kind == MEMORY_SVM, is_part = memory->root != memory;
  if (memory->image && !get_pixel_size(memory->image->format))
    journal_abort(location, "this image's format is an extension's");
  if (is_svm && (memory->flags & CL_MEM_SVM_ATOMICS))
    journal_abort(location, "with SVM atomics the host and kernels may share memory between calls");
  if (!journal_is_open()) return;
  if (is_svm) host_invalidate(get_host_range(memory), true);
  if (host && !memory->allocation->svm_cached_range) {
    host_capture(&(HostUsage){.bytes = make_contiguous_extent((uintptr_t)host, memory->size)}, false, location);
    contents_add(memory->allocation, memory_get_range(memory), nullptr);
  }
  cl_mem_flags flags = memory->flags & (is_part ? ACCESS_FLAGS : ~(cl_mem_flags)0);
  entry_begin(is_svm ? "svm" : memory->image ? "image" : "buffer", location);
  entry_add_handle("memory", memory);
  entry_add_number("size", memory->size);
  entry_add_text("flags", format_flags(flags, is_svm ? FLAGS_SVM : FLAGS_BUFFER).text);
  if (host || is_svm) entry_add_handle("address", is_svm ? memory->host : host);
  if (is_part) entry_add_handle("parent", record->parent->memory);
  if (is_part) entry_add_number("offset", memory->origin - record->parent->memory->origin);
  if (memory->image) describe_image(record);
  entry_end();
}

void record_memory_end(MemoryRecord *record) {
  const Memory *memory = record->memory;
  if (!journal_is_open()) return;
  mappings_close_all(memory);
  if (memory->root == memory && is_on_host(memory)) host_invalidate(get_host_range(memory), memory->kind == MEMORY_SVM);
  if (memory->root == memory && (memory->kind == MEMORY_SVM || !memory->host)) contents_end(memory->allocation);
  entry_begin("release", record->released);
  entry_add_handle("memory", memory);
  entry_end();
}
