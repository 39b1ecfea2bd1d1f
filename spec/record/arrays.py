"""Whole-number work through PyOpenCL's arrays, which generate their own kernels, and through its plain calls."""
import numpy as np
import pyopencl as cl
import pyopencl.array as arrays

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
numbers = np.arange(5000, dtype=np.int32)
on_device = arrays.to_device(queue, numbers)
assert ((3 * on_device + on_device).get() == 4 * numbers).all()

source = "kernel void add(global int *values, int amount) { values[get_global_id(0)] += amount; }"
cl.Program(context, source).build().add(queue, numbers.shape, None, on_device.data, np.int32(7))
mapped, _ = cl.enqueue_map_buffer(queue, on_device.data, cl.map_flags.READ, 0, numbers.shape, numbers.dtype)
with mapped.base:
    assert (mapped == numbers + 7).all()
queue.finish()
