/* A layer beneath clbuf's that implements Xilinx's CL_MEM_EXT_PTR_XILINX, with which host_ptr is a small descriptor. */
#include "../support/layer_beneath.h"

static cl_mem CL_API_CALL create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                                        cl_int *status) {
  const cl_mem_flags vendor_flag = 1U << 31;
  return next.clCreateBuffer(context, flags & ~vendor_flag, size, flags & vendor_flag ? *(void **)host : host, status);
}

static void replace_entries(cl_icd_dispatch *table) { table->clCreateBuffer = create_buffer; }
