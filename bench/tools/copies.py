"""Prints the median GB/s of PyOpenCL's copies of a NumPy array, up and then down."""
import statistics
import time

import numpy
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
source = numpy.arange(64 << 20, dtype=numpy.uint32)
back = numpy.ones_like(source)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, source.nbytes)
for target, origin in (buffer, source), (back, buffer):
    seconds = []
    for _ in range(11):
        start_time = time.perf_counter()
        cl.enqueue_copy(queue, target, origin)
        queue.finish()
        seconds.append(time.perf_counter() - start_time)
    print(source.nbytes / statistics.median(seconds) / 1e9)
assert (source == back).all()
