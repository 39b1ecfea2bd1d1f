#include "driver/workarounds.h"

const Workaround WORKAROUNDS[WORKAROUND_COUNT] = {
    [WORKAROUND_RECTANGLE_ON_PARENTS] = {"rectangle_on_parents", DRIVER_POCL_BEFORE_7, "PoCL before 7",
                                         "A rectangle or image copy with a sub-buffer crashes.",
                                         "The copy is made between the parents."},
    [WORKAROUND_ALLOCATION_CHECKED] = {"allocation_checked", DRIVER_POCL, "PoCL",
                                       "It allocates a buffer at its first use, and aborts if it cannot.",
                                       "A first use that exceeds available host memory is rejected."},
    [WORKAROUND_LOCAL_MEMORY_PADDED] =
        {"local_memory_padded", DRIVER_POCL, "PoCL",
         "It pads each block of local memory to 128 bytes, and aborts if they then do not fit.",
         "A launch whose padded blocks do not fit is rejected."},
    [WORKAROUND_SIDE_QUEUE] = {"side_queue", DRIVER_POCL | DRIVER_NVIDIA | DRIVER_OCLGRIND,
                               "PoCL, NVIDIA 580, Oclgrind 21.10",
                               "In an out-of-order queue, a command that waits for a user event blocks others.",
                               "That command goes to a second queue."},
    [WORKAROUND_BARRIER_IN_WAIT_LIST] = {"barrier_in_wait_list", DRIVER_POCL, "PoCL",
                                         "In an out-of-order queue, one barrier can overtake another.",
                                         "The last barrier is added to the wait list of each command."},
    [WORKAROUND_UNMAP_AFTER_OTHER_MAPS] =
        {"unmap_after_other_maps", DRIVER_POCL | DRIVER_NVIDIA, "PoCL, NVIDIA 580",
         "An unmap can end another map of the same address that has yet to run.",
         "The driver's unmap follows those maps, in a second queue if a user event blocks one."},
    [WORKAROUND_USER_EVENT_REFUSED] = {"user_event_refused", DRIVER_POCL_BASIC, "PoCL's basic device",
                                       "It hangs when a user event that a command waits for is set.",
                                       "The wait is rejected."},
    [WORKAROUND_PARENT_FOR_SUB_BUFFER] =
        {"parent_for_sub_buffer", DRIVER_POCL_REMOTE | DRIVER_NVIDIA, "PoCL-Remote 6.0, NVIDIA 580",
         "A transfer or map of a sub-buffer accesses the wrong bytes (PoCL-Remote), or "
         "makes its release crash (NVIDIA).",
         "The command names the parent, at the sub-buffer's offset."},
    [WORKAROUND_SUB_BUFFER_COPIED] =
        {"sub_buffer_copied", DRIVER_POCL_REMOTE, "PoCL-Remote 6.0",
         "A kernel gets the parent's first bytes in place of a sub-buffer.",
         "The kernel gets a copy, which is copied back. Its event times the kernel alone."},
    [WORKAROUND_HOST_RECTANGLE_BY_ROWS] = {"host_rectangle_by_rows", DRIVER_POCL_REMOTE, "PoCL-Remote 6.0",
                                           "It ignores a rectangle's pitch in host memory.",
                                           "The rectangle is transferred row by row."},
    [WORKAROUND_CONTENTS_SENT_AT_ONCE] = {"contents_sent_at_once", DRIVER_POCL_REMOTE, "PoCL-Remote 6.0",
                                          "A second queue can overtake the contents of a new buffer.",
                                          "The contents are sent when the buffer is created."},
    [WORKAROUND_FLUSH_PUT_OFF] = {"flush_put_off", DRIVER_OCLGRIND, "Oclgrind 21.10",
                                  "A flush hangs if a command waits for a user event.",
                                  "The flush is deferred until that event is set."},
    [WORKAROUND_SUB_BUFFER_KEPT] =
        {"sub_buffer_kept", DRIVER_NVIDIA, "NVIDIA 580",
         "Releasing a sub-buffer can crash, or lose what was written to it.",
         "The driver's sub-buffer is kept until its parent's release, and is reused for the same range."},
    [WORKAROUND_SOURCE_AWAITED] =
        {"source_awaited", DRIVER_NVIDIA, "NVIDIA 580",
         "A small write reads its source during the call, ahead of the command that fills it.",
         "The call waits for that command, and raises `deadlock` if a user event blocks it."},
    [WORKAROUND_BUILT_WITHOUT_ARGUMENT_INFO] =
        {"built_without_argument_info", DRIVER_NVIDIA, "NVIDIA 580",
         "With `-cl-kernel-arg-info`, a kernel without parameters does not compile.",
         "The program is built again without that option."},
    [WORKAROUND_REFUSED_RECTANGLE_BY_ROWS] =
        {"refused_rectangle_by_rows", DRIVER_ANY, "Any",
         "NVIDIA 580 and PoCL reject some legal rectangles and image pitches.",
         "Those are retried with origins within their pitches, and then row by row."},
    [WORKAROUND_UNMAP_TAKEN_AS_DONE] = {"unmap_taken_as_done", DRIVER_NVIDIA, "NVIDIA 580",
                                        "One unmap ends all the mappings of an address in SVM or under `use_host_ptr`.",
                                        "The unmaps of the others become markers."},
    [WORKAROUND_UNMAP_TRIED_AGAIN] = {"unmap_tried_again", DRIVER_INTEL_CPU, "Intel's CPU runtime",
                                      "It may reject an unmap while another of the same address is pending.",
                                      "The unmap is retried once the queues are idle, or no user event blocks any."},
    [WORKAROUND_KERNEL_MADE_ANEW] = {"kernel_made_anew", DRIVER_NVIDIA, "NVIDIA 580",
                                     "A kernel rejects a buffer for a parameter that once had SVM.",
                                     "The driver's kernel is recreated."},
    [WORKAROUND_PADDED_FORMATS_HIDDEN] = {"padded_formats_hidden", DRIVER_OCLGRIND, "Oclgrind 21.10",
                                          "Its pixels of the orders `rx`, `rgx` and `rgbx` lack their last channel.",
                                          "Those formats count as unsupported."},
    [WORKAROUND_IMAGE_CONTENTS_COPIED] =
        {"image_contents_copied", DRIVER_OCLGRIND, "Oclgrind 21.10",
         "A new image ignores the pitches of its host memory.",
         "With `copy_host_ptr` the pixels are copied in afterwards. With `use_host_ptr` gaps are rejected."},
    [WORKAROUND_IMAGE_KEPT_OFF_HOST] =
        {"image_kept_off_host", DRIVER_POCL_REMOTE, "PoCL-Remote 6.0",
         "An image with host memory can lose its contents, and its mappings overwrite each other.",
         "It is created without those flags, and its pixels are copied in afterwards. `use_host_ptr` is rejected."},
    [WORKAROUND_LENT_SLICES_REFUSED] = {"lent_slices_refused", DRIVER_NVIDIA, "NVIDIA 580",
                                        "A `use_host_ptr` image ignores its slice pitch.",
                                        "Gaps between its slices are rejected."},
    [WORKAROUND_MAPPED_PITCH_CORRECTED] =
        {"mapped_pitch_corrected", DRIVER_POCL_REMOTE, "PoCL-Remote 6.0",
         "It maps a part of an image without gaps, but returns the pitches of the whole.",
         "The mapping gets the part's own pitches."},
    [WORKAROUND_ARRAY_COPIED_BY_LAYERS] =
        {"array_copied_by_layers", DRIVER_NVIDIA, "NVIDIA 580",
         "It rejects a copy between a buffer and any layer of a 1D array but the first. It copies wrong pixels between "
         "such an array and another kind of image, and between layers of 2D arrays.",
         "Each layer is copied through an array of one layer, and another image through a buffer."},
    [WORKAROUND_BUFFER_FOR_IMAGE] = {"buffer_for_image", DRIVER_POCL_BEFORE_7, "PoCL before 7",
                                     "A fill or copy of an image over a buffer crashes, or is rejected.",
                                     "The command names the buffer."},
    [WORKAROUND_ORDER_IN_WAIT_LIST] = {"order_in_wait_list", DRIVER_OCLGRIND, "Oclgrind 21.10",
                                       "In an out-of-order queue, a command that is waited for overtakes barriers.",
                                       "Wait lists make the order of barriers and markers explicit."},
    [WORKAROUND_BLOCKING_SOURCE_AWAITED] =
        {"blocking_source_awaited", DRIVER_INTEL_CPU, "Intel's CPU runtime 2026",
         "A small blocking write reads its source during the call, ahead of the command that fills it.",
         "The call waits for that command."},
    [WORKAROUND_SHORTER_MAP_REFUSED] =
        {"shorter_map_refused", DRIVER_NVIDIA, "NVIDIA 580",
         "A map for writing that a user event blocks loses its bytes if a shorter one is enqueued at the same offset.",
         "The second map raises `deadlock`."},
    [WORKAROUND_LATE_CALLBACK_MADE] =
        {"late_callback_made", DRIVER_OCLGRIND, "Oclgrind 21.10",
         "It calls back only when a whole wait is over, and never for a command that is already complete.",
         "The layer invokes such a callback itself, and uses a native kernel where it needs one sooner."},
    [WORKAROUND_REFUSED_COPY_BY_BUFFER] =
        {"refused_copy_by_buffer", DRIVER_INTEL_CPU, "Intel's CPU runtime",
         "It rejects a copy between an image over a buffer and another buffer with the same start.",
         "The copy is retried with the image's buffer."},
    [WORKAROUND_SIDE_QUEUE_IN_ORDER] =
        {"side_queue_in_order", DRIVER_INTEL_CPU, "Intel's CPU runtime",
         "An out-of-order queue may hang or crash when a user event that it waits for fails.",
         "Such commands go to a second queue that is in order."},
    [WORKAROUND_ONE_WAIT_AT_A_TIME] =
        {"one_wait_at_a_time", DRIVER_INTEL_CPU, "Intel's CPU runtime",
         "It crashes when two events of one wait list fail.",
         "A command behind a user event keeps one of its waits, and markers ahead of it take the others."},
    [WORKAROUND_ORDER_PASSED_ON_BY_MARKER] =
        {"order_passed_on_by_marker", DRIVER_NVIDIA, "NVIDIA 580",
         "A command that transfers nothing, and does not block, can complete ahead of the work that it follows. That "
         "is a "
         "migration, a map with `write_invalidate_region`, the unmap of SVM that was only read, or any map or unmap "
         "under `location_host_nv`.",
         "Whatever waits for it waits for a marker behind it."},
    [WORKAROUND_ARRAY_PITCHES_EQUALIZED] =
        {"array_pitches_equalized", DRIVER_ANY, "Any",
         "PoCL, Oclgrind and Intel use the row pitch between the layers of a 1D array, not the slice pitch.",
         "The distance between layers is passed as both."},
    [WORKAROUND_REJECTED_COPY_STAGED] =
        {"rejected_copy_staged", DRIVER_ANY, "Any",
         "Intel's CPU runtime reports an overlap between some disjoint regions of one image array.",
         "The copy goes through a temporary buffer."},
    [WORKAROUND_HALF_IMAGE_REJECTED] = {"half_image_rejected", DRIVER_POCL_BEFORE_7, "PoCL before 7, on a CPU",
                                        "Kernels read and write wrong values in a one-channel `half_float` image.",
                                        "The launch is rejected."},
};
