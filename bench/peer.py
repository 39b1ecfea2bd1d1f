"""The benchmark's rows in PyOpenCL and NumPy. Reads "row size count" lines, and prints seconds per operation for each."""
import functools
import mmap
import sys
import tempfile
import time

import numpy as np

try:
    import pyopencl as cl
except ImportError:
    cl = None
else:
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
    small = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096)
    small_array = np.zeros(64, np.uint8)
    kernel = cl.Kernel(cl.Program(context, sys.argv[1]).build(), "idle")
    kernel.set_scalar_arg_dtypes([None, np.int32, np.float32])


@functools.lru_cache(maxsize=1)
def get_arrays(size):
    return np.ones(size // 4, np.float32), np.ones(size // 4, np.float32), cl and cl.Buffer(context, cl.mem_flags.READ_WRITE, size)


@functools.lru_cache(maxsize=1)
def get_float_list(size):
    return [i + 0.5 for i in range(size // 4)]


# The bodies are compiled into a loop, so that the harness adds no call overhead.
NUMPY_ROWS = {
    "get": ("view = memoryview(a)", "for j in range(len(view)): x = view[j]"),
    "put": ("view = memoryview(a)", "for j in range(len(view)): view[j] = 1.5"),
    "from_table": ("values = get_float_list(size)", "a[:] = values"),
    "to_table": ("a[:] = get_float_list(size)", "a.tolist()"),
    "fill": ("", "b.fill(1)"),
    "set": ("", "np.copyto(b, a)"),
    "sum": ("", "a.sum(dtype=np.float64)"),
    "mismatch": ("x, y = a.view(np.uint64), b.view(np.uint64)", "np.array_equal(x, y)"),
    # clbuf prefaults new memory, so that no later timing includes page faults.
    "host": ("", "np.full(size, 0, np.uint8)"),
    "file": (
        "file = tempfile.NamedTemporaryFile(); a.tofile(file.name)",
        "with open(file.name) as f: np.frombuffer(mmap.mmap(f.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)",
    ),
    "iota": ("", "np.arange(size // 4, dtype=np.float32)"),
    "random": ("generate = np.random.Generator(np.random.SFC64(1)).random", "generate(dtype=np.float32, out=b)"),
    "bytes": ("", "a.tobytes()"),
    "from_string": ("x, y = a.tobytes(), memoryview(b).cast('B')", "y[:] = x"),
    "host_copy": ("", "np.copyto(b, a)"),
    "snapshot": ("", "a.copy()"),
    "diff": ("x, y = a.view(np.uint8), a.copy().view(np.uint8); y[size // 2] ^= 1", "np.flatnonzero(x != y)"),
    "slice": ("", "a[1:9]"),
    "as": ("", "a.view(np.int32)"),
    "hexdump": ("x = a.tobytes()", "'\\n'.join(f'{j:08x}  {x[j:j + 16].hex(\" \")}  {x[j:j + 16].translate(PRINTABLE).decode()}' for j in range(0, 256, 16))"),
}
PRINTABLE = bytes(byte if 32 <= byte < 127 else ord(".") for byte in range(256))

OPENCL_ROWS = {
    "create": ("Buffer, flags = cl.Buffer, cl.mem_flags.READ_WRITE", "Buffer(context, flags, 4096).release()"),
    "timestamps": (
        "event = cl.enqueue_copy(queue, small, small_array); get, p = event.get_profiling_info, cl.profiling_info; w, x, y, z = p.QUEUED, p.SUBMIT, p.START, p.END",
        "get(w); get(x); get(y); get(z)",
    ),
    "write_later": ("write = cl.enqueue_copy", "write(queue, small, small_array, is_blocking=False)"),
    "map": (
        "enqueue, access, kind = cl.enqueue_map_buffer, cl.map_flags.WRITE, np.dtype(np.uint8)",
        "enqueue(queue, small, access, 0, (4096,), kind)[0].base.release(queue)",
    ),
    "launch": ("", "kernel(queue, (1,), None, small, i, 2.0)"),
    "write": ("", "cl.enqueue_copy(queue, large, a)"),
    "read": ("cl.enqueue_copy(queue, large, a)", "cl.enqueue_copy(queue, a, large)"),
}

TEMPLATE = """
def time_row(size, count):
    a, b, large = get_arrays(size)
    {}
    start_time = time.perf_counter()
    for i in range(count):
        {}
    if cl:
        queue.finish()
    return (time.perf_counter() - start_time) / count
"""

ROWS = {**NUMPY_ROWS, **OPENCL_ROWS} if cl else NUMPY_ROWS
print(f"PyOpenCL {cl.VERSION_TEXT if cl else 'not found'}, NumPy {np.__version__}", flush=True)
for line in sys.stdin:
    row, size, count = line.split()
    if row in ROWS:
        exec(TEMPLATE.format(*ROWS[row]))
    print(time_row(int(size), int(count)) if row in ROWS else "none", flush=True)
