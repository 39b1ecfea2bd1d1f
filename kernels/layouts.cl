/* Layouts that pass several arrays to a kernel. Each kernel runs as a single work-item. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

kernel void first_two(global const double *values, global double *out) {
  out[0] = values[0];
  out[1] = values[1];
}

/* Each count is a little-endian long, read as two halves so that the device needs no 64-bit integers. */
double weighted_sum(global const int2 *counts, global const double *weights, uint length) {
  double sum = 0;
  for (uint i = 0; i < length; i++) sum += ((uint)counts[i].x + 4294967296.0 * counts[i].y) * weights[i];
  return sum;
}

kernel void from_two_buffers(global const int2 *counts, global const double *weights, uint length, global double *out) {
  *out = weighted_sum(counts, weights, length);
}

kernel void from_offsets(global const int2 *block, uint weights_at, uint length, global double *out) {
  *out = weighted_sum(block, (global const double *)((global const char *)block + weights_at), length);
}

/* Each pointer has 8 bytes, of which a 32-bit device uses the first 4. */
kernel void from_pointers(global const uint2 *pointers, uint length, global double *out) {
  size_t counts = *(global const size_t *)&pointers[0], weights = *(global const size_t *)&pointers[1];
  *out = weighted_sum((global const int2 *)counts, (global const double *)weights, length);
}
