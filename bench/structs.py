"""The rows of structs.lua in NumPy. Takes the element, iteration and indexed counts, and prints the seconds of each row."""
import sys
import timeit

import numpy as np

count, iteration_count, max_indexed_count = map(int, sys.argv[1:])
generator = np.random.default_rng(1)
particles = generator.random(7 * count, np.float32).view([(name, "f4") for name in "x y z mass u v w".split()])
floats, pixels = generator.random(count, np.float32), generator.integers(0, 256, count, np.uint8)


def read_fields(particles=particles):
    for i in range(min(count, max_indexed_count)):
        _ = particles[i]["mass"]


for action in [
    read_fields,
    lambda: particles["mass"].sum(),
    lambda: particles["mass"].min(),
    lambda: particles["mass"].max(),
    lambda: floats.astype(np.float64),
    lambda: floats.astype(np.int32),
    lambda: floats.astype(np.float16),
    lambda: pixels.astype(np.float32),
]:
    print(sorted(timeit.repeat(action, number=iteration_count, repeat=3))[1] / iteration_count)
