/* The signature of each function that the layer intercepts, with the specification's parameter names.
 *
 * A row is X(result kind, result type, name, (type, parameter)...). The result kind is STATUS for an error code,
 * POINTER for a pointer with an `errcode_ret` parameter, ADDRESS for a pointer without one, or VOID. */
#ifndef CLBUF_LAYER_SIGNATURES_H
#define CLBUF_LAYER_SIGNATURES_H

#include "driver/opencl.h"

/* The last parameters of most clEnqueue functions. */
#define EVENT_PARAMETERS cl_uint wait_count, const cl_event *waits, cl_event *event

// clang-format off
#define DISPATCH_SIGNATURES(X) \
  X(STATUS, cl_int, clGetPlatformIDs, (cl_uint, num_entries), (cl_platform_id *, platforms), \
    (cl_uint *, num_platforms)) \
  X(STATUS, cl_int, clGetPlatformInfo, (cl_platform_id, platform), (cl_platform_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clGetDeviceIDs, (cl_platform_id, platform), (cl_device_type, device_type), \
    (cl_uint, num_entries), (cl_device_id *, devices), (cl_uint *, num_devices)) \
  X(STATUS, cl_int, clGetDeviceInfo, (cl_device_id, device), (cl_device_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(POINTER, cl_context, clCreateContext, (const cl_context_properties *, properties), (cl_uint, num_devices), \
    (const cl_device_id *, devices), \
    (typeof(void(CL_CALLBACK *)(const char *, const void *, size_t, void *)), pfn_notify), (void *, user_data), \
    (cl_int *, errcode_ret)) \
  X(POINTER, cl_context, clCreateContextFromType, (const cl_context_properties *, properties), \
    (cl_device_type, device_type), \
    (typeof(void(CL_CALLBACK *)(const char *, const void *, size_t, void *)), pfn_notify), (void *, user_data), \
    (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clRetainContext, (cl_context, context)) \
  X(STATUS, cl_int, clReleaseContext, (cl_context, context)) \
  X(STATUS, cl_int, clGetContextInfo, (cl_context, context), (cl_context_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(POINTER, cl_command_queue, clCreateCommandQueue, (cl_context, context), (cl_device_id, device), \
    (cl_command_queue_properties, properties), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clRetainCommandQueue, (cl_command_queue, command_queue)) \
  X(STATUS, cl_int, clReleaseCommandQueue, (cl_command_queue, command_queue)) \
  X(STATUS, cl_int, clGetCommandQueueInfo, (cl_command_queue, command_queue), (cl_command_queue_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clSetCommandQueueProperty, (cl_command_queue, command_queue), \
    (cl_command_queue_properties, properties), (cl_bool, enable), (cl_command_queue_properties *, old_properties)) \
  X(POINTER, cl_mem, clCreateBuffer, (cl_context, context), (cl_mem_flags, flags), (size_t, size), \
    (void *, host_ptr), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateImage2D, (cl_context, context), (cl_mem_flags, flags), \
    (const cl_image_format *, image_format), (size_t, image_width), (size_t, image_height), \
    (size_t, image_row_pitch), (void *, host_ptr), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateImage3D, (cl_context, context), (cl_mem_flags, flags), \
    (const cl_image_format *, image_format), (size_t, image_width), (size_t, image_height), (size_t, image_depth), \
    (size_t, image_row_pitch), (size_t, image_slice_pitch), (void *, host_ptr), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clRetainMemObject, (cl_mem, memobj)) \
  X(STATUS, cl_int, clReleaseMemObject, (cl_mem, memobj)) \
  X(STATUS, cl_int, clGetSupportedImageFormats, (cl_context, context), (cl_mem_flags, flags), \
    (cl_mem_object_type, image_type), (cl_uint, num_entries), (cl_image_format *, image_formats), \
    (cl_uint *, num_image_formats)) \
  X(STATUS, cl_int, clGetMemObjectInfo, (cl_mem, memobj), (cl_mem_info, param_name), (size_t, param_value_size), \
    (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clGetImageInfo, (cl_mem, image), (cl_image_info, param_name), (size_t, param_value_size), \
    (void *, param_value), (size_t *, param_value_size_ret)) \
  X(POINTER, cl_sampler, clCreateSampler, (cl_context, context), (cl_bool, normalized_coords), \
    (cl_addressing_mode, addressing_mode), (cl_filter_mode, filter_mode), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clRetainSampler, (cl_sampler, sampler)) \
  X(STATUS, cl_int, clReleaseSampler, (cl_sampler, sampler)) \
  X(STATUS, cl_int, clGetSamplerInfo, (cl_sampler, sampler), (cl_sampler_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(POINTER, cl_program, clCreateProgramWithSource, (cl_context, context), (cl_uint, count), \
    (const char **, strings), (const size_t *, lengths), (cl_int *, errcode_ret)) \
  X(POINTER, cl_program, clCreateProgramWithBinary, (cl_context, context), (cl_uint, num_devices), \
    (const cl_device_id *, device_list), (const size_t *, lengths), (const unsigned char **, binaries), \
    (cl_int *, binary_status), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clRetainProgram, (cl_program, program)) \
  X(STATUS, cl_int, clReleaseProgram, (cl_program, program)) \
  X(STATUS, cl_int, clBuildProgram, (cl_program, program), (cl_uint, num_devices), \
    (const cl_device_id *, device_list), (const char *, options), \
    (typeof(void(CL_CALLBACK *)(cl_program, void *)), pfn_notify), (void *, user_data)) \
  X(STATUS, cl_int, clUnloadCompiler) \
  X(STATUS, cl_int, clGetProgramInfo, (cl_program, program), (cl_program_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clGetProgramBuildInfo, (cl_program, program), (cl_device_id, device), \
    (cl_program_build_info, param_name), (size_t, param_value_size), (void *, param_value), \
    (size_t *, param_value_size_ret)) \
  X(POINTER, cl_kernel, clCreateKernel, (cl_program, program), (const char *, kernel_name), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clCreateKernelsInProgram, (cl_program, program), (cl_uint, num_kernels), (cl_kernel *, kernels), \
    (cl_uint *, num_kernels_ret)) \
  X(STATUS, cl_int, clRetainKernel, (cl_kernel, kernel)) \
  X(STATUS, cl_int, clReleaseKernel, (cl_kernel, kernel)) \
  X(STATUS, cl_int, clSetKernelArg, (cl_kernel, kernel), (cl_uint, arg_index), (size_t, arg_size), \
    (const void *, arg_value)) \
  X(STATUS, cl_int, clGetKernelInfo, (cl_kernel, kernel), (cl_kernel_info, param_name), (size_t, param_value_size), \
    (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clGetKernelWorkGroupInfo, (cl_kernel, kernel), (cl_device_id, device), \
    (cl_kernel_work_group_info, param_name), (size_t, param_value_size), (void *, param_value), \
    (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clWaitForEvents, (cl_uint, num_events), (const cl_event *, event_list)) \
  X(STATUS, cl_int, clGetEventInfo, (cl_event, event), (cl_event_info, param_name), (size_t, param_value_size), \
    (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clRetainEvent, (cl_event, event)) \
  X(STATUS, cl_int, clReleaseEvent, (cl_event, event)) \
  X(STATUS, cl_int, clGetEventProfilingInfo, (cl_event, event), (cl_profiling_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clFlush, (cl_command_queue, command_queue)) \
  X(STATUS, cl_int, clFinish, (cl_command_queue, command_queue)) \
  X(STATUS, cl_int, clEnqueueReadBuffer, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (cl_bool, blocking_read), (size_t, offset), (size_t, size), (void *, ptr), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueWriteBuffer, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (cl_bool, blocking_write), (size_t, offset), (size_t, size), (const void *, ptr), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueCopyBuffer, (cl_command_queue, command_queue), (cl_mem, src_buffer), \
    (cl_mem, dst_buffer), (size_t, src_offset), (size_t, dst_offset), (size_t, size), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueReadImage, (cl_command_queue, command_queue), (cl_mem, image), \
    (cl_bool, blocking_read), (const size_t *, origin), (const size_t *, region), (size_t, row_pitch), \
    (size_t, slice_pitch), (void *, ptr), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueWriteImage, (cl_command_queue, command_queue), (cl_mem, image), \
    (cl_bool, blocking_write), (const size_t *, origin), (const size_t *, region), (size_t, input_row_pitch), \
    (size_t, input_slice_pitch), (const void *, ptr), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueCopyImage, (cl_command_queue, command_queue), (cl_mem, src_image), (cl_mem, dst_image), \
    (const size_t *, src_origin), (const size_t *, dst_origin), (const size_t *, region), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueCopyImageToBuffer, (cl_command_queue, command_queue), (cl_mem, src_image), \
    (cl_mem, dst_buffer), (const size_t *, src_origin), (const size_t *, region), (size_t, dst_offset), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueCopyBufferToImage, (cl_command_queue, command_queue), (cl_mem, src_buffer), \
    (cl_mem, dst_image), (size_t, src_offset), (const size_t *, dst_origin), (const size_t *, region), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(POINTER, void *, clEnqueueMapBuffer, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (cl_bool, blocking_map), (cl_map_flags, map_flags), (size_t, offset), (size_t, size), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event), \
    (cl_int *, errcode_ret)) \
  X(POINTER, void *, clEnqueueMapImage, (cl_command_queue, command_queue), (cl_mem, image), (cl_bool, blocking_map), \
    (cl_map_flags, map_flags), (const size_t *, origin), (const size_t *, region), (size_t *, image_row_pitch), \
    (size_t *, image_slice_pitch), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clEnqueueUnmapMemObject, (cl_command_queue, command_queue), (cl_mem, memobj), \
    (void *, mapped_ptr), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueNDRangeKernel, (cl_command_queue, command_queue), (cl_kernel, kernel), \
    (cl_uint, work_dim), (const size_t *, global_work_offset), (const size_t *, global_work_size), \
    (const size_t *, local_work_size), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueTask, (cl_command_queue, command_queue), (cl_kernel, kernel), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueNativeKernel, (cl_command_queue, command_queue), \
    (typeof(void(CL_CALLBACK *)(void *)), user_func), (void *, args), (size_t, cb_args), (cl_uint, num_mem_objects), \
    (const cl_mem *, mem_list), (const void **, args_mem_loc), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueMarker, (cl_command_queue, command_queue), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueWaitForEvents, (cl_command_queue, command_queue), (cl_uint, num_events), \
    (const cl_event *, event_list)) \
  X(STATUS, cl_int, clEnqueueBarrier, (cl_command_queue, command_queue)) \
  X(ADDRESS, void *, clGetExtensionFunctionAddress, (const char *, func_name)) \
  X(STATUS, cl_int, clSetEventCallback, (cl_event, event), (cl_int, command_exec_callback_type), \
    (typeof(void(CL_CALLBACK *)(cl_event, cl_int, void *)), pfn_notify), (void *, user_data)) \
  X(POINTER, cl_mem, clCreateSubBuffer, (cl_mem, buffer), (cl_mem_flags, flags), \
    (cl_buffer_create_type, buffer_create_type), (const void *, buffer_create_info), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clSetMemObjectDestructorCallback, (cl_mem, memobj), \
    (typeof(void(CL_CALLBACK *)(cl_mem, void *)), pfn_notify), (void *, user_data)) \
  X(POINTER, cl_event, clCreateUserEvent, (cl_context, context), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clSetUserEventStatus, (cl_event, event), (cl_int, execution_status)) \
  X(STATUS, cl_int, clEnqueueReadBufferRect, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (cl_bool, blocking_read), (const size_t *, buffer_origin), (const size_t *, host_origin), \
    (const size_t *, region), (size_t, buffer_row_pitch), (size_t, buffer_slice_pitch), (size_t, host_row_pitch), \
    (size_t, host_slice_pitch), (void *, ptr), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueWriteBufferRect, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (cl_bool, blocking_write), (const size_t *, buffer_origin), (const size_t *, host_origin), \
    (const size_t *, region), (size_t, buffer_row_pitch), (size_t, buffer_slice_pitch), (size_t, host_row_pitch), \
    (size_t, host_slice_pitch), (const void *, ptr), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueCopyBufferRect, (cl_command_queue, command_queue), (cl_mem, src_buffer), \
    (cl_mem, dst_buffer), (const size_t *, src_origin), (const size_t *, dst_origin), (const size_t *, region), \
    (size_t, src_row_pitch), (size_t, src_slice_pitch), (size_t, dst_row_pitch), (size_t, dst_slice_pitch), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clCreateSubDevices, (cl_device_id, in_device), \
    (const cl_device_partition_property *, properties), (cl_uint, num_devices), (cl_device_id *, out_devices), \
    (cl_uint *, num_devices_ret)) \
  X(STATUS, cl_int, clRetainDevice, (cl_device_id, device)) \
  X(STATUS, cl_int, clReleaseDevice, (cl_device_id, device)) \
  X(POINTER, cl_mem, clCreateImage, (cl_context, context), (cl_mem_flags, flags), \
    (const cl_image_format *, image_format), (const cl_image_desc *, image_desc), (void *, host_ptr), \
    (cl_int *, errcode_ret)) \
  X(POINTER, cl_program, clCreateProgramWithBuiltInKernels, (cl_context, context), (cl_uint, num_devices), \
    (const cl_device_id *, device_list), (const char *, kernel_names), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clCompileProgram, (cl_program, program), (cl_uint, num_devices), \
    (const cl_device_id *, device_list), (const char *, options), (cl_uint, num_input_headers), \
    (const cl_program *, input_headers), (const char **, header_include_names), \
    (typeof(void(CL_CALLBACK *)(cl_program, void *)), pfn_notify), (void *, user_data)) \
  X(POINTER, cl_program, clLinkProgram, (cl_context, context), (cl_uint, num_devices), \
    (const cl_device_id *, device_list), (const char *, options), (cl_uint, num_input_programs), \
    (const cl_program *, input_programs), (typeof(void(CL_CALLBACK *)(cl_program, void *)), pfn_notify), \
    (void *, user_data), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clUnloadPlatformCompiler, (cl_platform_id, platform)) \
  X(STATUS, cl_int, clGetKernelArgInfo, (cl_kernel, kernel), (cl_uint, arg_indx), (cl_kernel_arg_info, param_name), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clEnqueueFillBuffer, (cl_command_queue, command_queue), (cl_mem, buffer), \
    (const void *, pattern), (size_t, pattern_size), (size_t, offset), (size_t, size), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueFillImage, (cl_command_queue, command_queue), (cl_mem, image), \
    (const void *, fill_color), (const size_t *, origin), (const size_t *, region), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueMigrateMemObjects, (cl_command_queue, command_queue), (cl_uint, num_mem_objects), \
    (const cl_mem *, mem_objects), (cl_mem_migration_flags, flags), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueMarkerWithWaitList, (cl_command_queue, command_queue), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueBarrierWithWaitList, (cl_command_queue, command_queue), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(ADDRESS, void *, clGetExtensionFunctionAddressForPlatform, (cl_platform_id, platform), (const char *, func_name)) \
  X(POINTER, cl_command_queue, clCreateCommandQueueWithProperties, (cl_context, context), (cl_device_id, device), \
    (const cl_queue_properties *, properties), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreatePipe, (cl_context, context), (cl_mem_flags, flags), (cl_uint, pipe_packet_size), \
    (cl_uint, pipe_max_packets), (const cl_pipe_properties *, properties), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clGetPipeInfo, (cl_mem, pipe), (cl_pipe_info, param_name), (size_t, param_value_size), \
    (void *, param_value), (size_t *, param_value_size_ret)) \
  X(ADDRESS, void *, clSVMAlloc, (cl_context, context), (cl_svm_mem_flags, flags), (size_t, size), \
    (cl_uint, alignment)) \
  X(VOID, void, clSVMFree, (cl_context, context), (void *, svm_pointer)) \
  X(STATUS, cl_int, clEnqueueSVMFree, (cl_command_queue, command_queue), (cl_uint, num_svm_pointers), \
    (void **, svm_pointers), \
    (typeof(void(CL_CALLBACK *)(cl_command_queue, cl_uint, void **, void *)), pfn_free_func), (void *, user_data), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueSVMMemcpy, (cl_command_queue, command_queue), (cl_bool, blocking_copy), \
    (void *, dst_ptr), (const void *, src_ptr), (size_t, size), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueSVMMemFill, (cl_command_queue, command_queue), (void *, svm_ptr), \
    (const void *, pattern), (size_t, pattern_size), (size_t, size), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueSVMMap, (cl_command_queue, command_queue), (cl_bool, blocking_map), \
    (cl_map_flags, flags), (void *, svm_ptr), (size_t, size), (cl_uint, num_events_in_wait_list), \
    (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueSVMUnmap, (cl_command_queue, command_queue), (void *, svm_ptr), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(POINTER, cl_sampler, clCreateSamplerWithProperties, (cl_context, context), \
    (const cl_sampler_properties *, sampler_properties), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clSetKernelArgSVMPointer, (cl_kernel, kernel), (cl_uint, arg_index), (const void *, arg_value)) \
  X(STATUS, cl_int, clSetKernelExecInfo, (cl_kernel, kernel), (cl_kernel_exec_info, param_name), \
    (size_t, param_value_size), (const void *, param_value)) \
  X(POINTER, cl_kernel, clCloneKernel, (cl_kernel, source_kernel), (cl_int *, errcode_ret)) \
  X(POINTER, cl_program, clCreateProgramWithIL, (cl_context, context), (const void *, il), (size_t, length), \
    (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clEnqueueSVMMigrateMem, (cl_command_queue, command_queue), (cl_uint, num_svm_pointers), \
    (const void **, svm_pointers), (const size_t *, sizes), (cl_mem_migration_flags, flags), \
    (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), (cl_event *, event)) \
  X(STATUS, cl_int, clGetDeviceAndHostTimer, (cl_device_id, device), (cl_ulong *, device_timestamp), \
    (cl_ulong *, host_timestamp)) \
  X(STATUS, cl_int, clGetHostTimer, (cl_device_id, device), (cl_ulong *, host_timestamp)) \
  X(STATUS, cl_int, clGetKernelSubGroupInfo, (cl_kernel, kernel), (cl_device_id, device), \
    (cl_kernel_sub_group_info, param_name), (size_t, input_value_size), (const void *, input_value), \
    (size_t, param_value_size), (void *, param_value), (size_t *, param_value_size_ret)) \
  X(STATUS, cl_int, clSetDefaultDeviceCommandQueue, (cl_context, context), (cl_device_id, device), \
    (cl_command_queue, command_queue)) \
  X(STATUS, cl_int, clSetProgramReleaseCallback, (cl_program, program), \
    (typeof(void(CL_CALLBACK *)(cl_program, void *)), pfn_notify), (void *, user_data)) \
  X(STATUS, cl_int, clSetProgramSpecializationConstant, (cl_program, program), (cl_uint, spec_id), \
    (size_t, spec_size), (const void *, spec_value)) \
  X(POINTER, cl_mem, clCreateBufferWithProperties, (cl_context, context), (const cl_mem_properties *, properties), \
    (cl_mem_flags, flags), (size_t, size), (void *, host_ptr), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateImageWithProperties, (cl_context, context), (const cl_mem_properties *, properties), \
    (cl_mem_flags, flags), (const cl_image_format *, image_format), (const cl_image_desc *, image_desc), \
    (void *, host_ptr), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clSetContextDestructorCallback, (cl_context, context), \
    (typeof(void(CL_CALLBACK *)(cl_context, void*)), pfn_notify), (void *, user_data)) \
  X(POINTER, cl_mem, clCreateFromGLBuffer, (cl_context, context), (cl_mem_flags, flags), (cl_GLuint, bufobj), \
    (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateFromGLTexture, (cl_context, context), (cl_mem_flags, flags), (cl_GLenum, target), \
    (cl_GLint, miplevel), (cl_GLuint, texture), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateFromGLTexture2D, (cl_context, context), (cl_mem_flags, flags), (cl_GLenum, target), \
    (cl_GLint, miplevel), (cl_GLuint, texture), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateFromGLTexture3D, (cl_context, context), (cl_mem_flags, flags), (cl_GLenum, target), \
    (cl_GLint, miplevel), (cl_GLuint, texture), (cl_int *, errcode_ret)) \
  X(POINTER, cl_mem, clCreateFromGLRenderbuffer, (cl_context, context), (cl_mem_flags, flags), \
    (cl_GLuint, renderbuffer), (cl_int *, errcode_ret)) \
  X(POINTER, cl_event, clCreateEventFromGLsyncKHR, (cl_context, context), (cl_GLsync, sync), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clEnqueueAcquireGLObjects, (cl_command_queue, command_queue), (cl_uint, num_objects), \
    (const cl_mem *, mem_objects), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueReleaseGLObjects, (cl_command_queue, command_queue), (cl_uint, num_objects), \
    (const cl_mem *, mem_objects), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(POINTER, cl_mem, clCreateFromEGLImageKHR, (cl_context, context), (CLeglDisplayKHR, egldisplay), \
    (CLeglImageKHR, eglimage), (cl_mem_flags, flags), (const cl_egl_image_properties_khr *, properties), \
    (cl_int *, errcode_ret)) \
  X(POINTER, cl_event, clCreateEventFromEGLSyncKHR, (cl_context, context), (CLeglSyncKHR, sync), \
    (CLeglDisplayKHR, display), (cl_int *, errcode_ret)) \
  X(STATUS, cl_int, clEnqueueAcquireEGLObjectsKHR, (cl_command_queue, command_queue), (cl_uint, num_objects), \
    (const cl_mem *, mem_objects), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event)) \
  X(STATUS, cl_int, clEnqueueReleaseEGLObjectsKHR, (cl_command_queue, command_queue), (cl_uint, num_objects), \
    (const cl_mem *, mem_objects), (cl_uint, num_events_in_wait_list), (const cl_event *, event_wait_list), \
    (cl_event *, event))

#define CREATE_BUFFER_NV_SIGNATURE(X) \
  X(POINTER, cl_mem, clCreateBufferNV, (cl_context, context), (cl_mem_flags, flags), (cl_bitfield, flags_nv), \
    (size_t, size), (void *, host_ptr), (cl_int *, errcode_ret))

#define ALL_SIGNATURES(X) DISPATCH_SIGNATURES(X) CREATE_BUFFER_NV_SIGNATURE(X)

/* Expands to f(context, type, name) for each parameter of a row. */
#define FOR_EACH_PARAMETER(f, context, ...) __VA_OPT__(MAP_1(f, context, __VA_ARGS__))
#define UNPACK(...) __VA_ARGS__
#define APPLY(f, ...) f(__VA_ARGS__)
#define MAP_1(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_2(f, c, __VA_ARGS__))
#define MAP_2(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_3(f, c, __VA_ARGS__))
#define MAP_3(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_4(f, c, __VA_ARGS__))
#define MAP_4(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_5(f, c, __VA_ARGS__))
#define MAP_5(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_6(f, c, __VA_ARGS__))
#define MAP_6(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_7(f, c, __VA_ARGS__))
#define MAP_7(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_8(f, c, __VA_ARGS__))
#define MAP_8(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_9(f, c, __VA_ARGS__))
#define MAP_9(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_10(f, c, __VA_ARGS__))
#define MAP_10(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_11(f, c, __VA_ARGS__))
#define MAP_11(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_12(f, c, __VA_ARGS__))
#define MAP_12(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_13(f, c, __VA_ARGS__))
#define MAP_13(f, c, p, ...) APPLY(f, c, UNPACK p) __VA_OPT__(MAP_14(f, c, __VA_ARGS__))
#define MAP_14(f, c, p) APPLY(f, c, UNPACK p)
// clang-format on

#endif
