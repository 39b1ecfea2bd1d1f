"""Two mistakes in PyOpenCL: one is a call, and the other a store."""
import numpy
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
values = numpy.zeros(16384, numpy.uint32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
mapped, _ = cl.enqueue_map_buffer(queue, buffer, cl.map_flags.READ, 0, values.shape, values.dtype)
mapped[0] = 1  # certain write_to_read_map
cl.enqueue_copy(queue, buffer, values)  # certain use_while_mapped
mapped.base.release(queue)
queue.finish()
