"""The rows of data.lua in NumPy. Takes a size, a count and a path, and prints the seconds of the fastest variant of each row."""
import sys
import timeit

import numpy as np

size, count, path = int(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
a = np.random.default_rng(1).random(size // 4, np.float32)
b, work, flags = a.copy(), a.copy(), np.ones(len(a), bool)
doubles, reference = np.random.default_rng(1).random(size // 8), a.astype(np.float64)
pixels = np.random.default_rng(1).integers(0, 256, size, np.uint8)
field = a[2::7].copy()
noisy = np.random.default_rng(2).random(size // 4, np.float32)
np.save(path, a)


def is_within(expected, tolerance):
    """This makes no temporary arrays, and unlike clbuf it does not let NaN match NaN."""
    np.subtract(a, expected, out=work, casting="same_kind")
    return np.less_equal(np.abs(work, out=work), tolerance, out=flags).all()


def is_within_ulps():
    """This is right only for numbers of one sign."""
    steps = work.view(np.int32)
    np.subtract(a.view(np.int32), b.view(np.int32), out=steps)
    return np.abs(steps, out=steps).max() <= 4


def describe_floats(values):
    """This counts bins with bincount, which is faster than np.histogram."""
    values = np.ascontiguousarray(values)
    low, high = values.min(), values.max()
    if not (np.isfinite(low) and np.isfinite(high)):
        raise ValueError("expected finite values, so that NaN and infinity need no counting")
    bins = ((values - low) * (16 / (high - low))).astype(np.intp)
    return np.count_nonzero(values == 0), values.mean(dtype=np.float64), np.bincount(bins)


def describe_bytes(values):
    counts = np.bincount(values, minlength=256)
    return counts[0], np.flatnonzero(counts)[[0, -1]], counts @ np.arange(256), counts.reshape(16, 16).sum(1)


def compare_values(actual, expected):
    """Unlike clbuf, this does not handle NaN, infinity or an expected 0."""
    errors, magnitudes = np.abs(actual - expected), np.abs(expected)
    indices = np.flatnonzero(errors > magnitudes * 1e-5 + 0.9)
    return len(indices), indices[:10], errors.max(), np.divide(errors, magnitudes, out=magnitudes).max()


np.seterr(divide="ignore")
ROWS = {
    "min_float": [a.min],
    "max_double": [doubles.max],
    "max_uchar": [pixels.max],
    "absolute": [lambda: is_within(b, 1e-6)],
    "relative": [lambda: np.allclose(a, b, 1e-5, 1e-6, equal_nan=True), lambda: is_within(b, np.abs(b) * 1e-5 + 1e-6)],
    "ulps": [is_within_ulps],
    "mixed": [lambda: is_within(reference, 1e-6)],
    "describe_float": [lambda: describe_floats(a)],
    "describe_uchar": [lambda: describe_bytes(pixels)],
    "describe_field": [lambda: describe_floats(a[2::7])],
    "compare": [lambda: compare_values(a, noisy)],
    "compare_field": [lambda: compare_values(a[2::7], noisy[2::7])],
    "gather_float": [a[2::7].copy],
    "gather_uchar": [pixels[1::3].copy],
    "scatter": [lambda: np.copyto(b[2::7], field)],
    "load": [lambda: np.load(path).max(), lambda: np.load(path, mmap_mode="r").max()],
    "save": [lambda: np.save(path, a)],
}

print("version", np.__version__)
for row, variants in ROWS.items():
    print(row, min(sorted(timeit.repeat(variant, number=count, repeat=3))[1] for variant in variants) / count)
