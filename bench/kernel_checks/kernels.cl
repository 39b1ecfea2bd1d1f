/* Textbook kernels, for timing kernel checks. */
#define TILE 16

kernel void saxpy(global float *z, global const float *x, global const float *y, float a) {
  size_t i = get_global_id(0);
  z[i] = a * x[i] + y[i];
}

kernel void stencil(global float *output, global const float *input, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (x == 0 || y == 0 || x == width - 1 || y == height - 1) output[i] = input[i];
  else output[i] = 0.5f * input[i] + 0.125f * (input[i - 1] + input[i + 1] + input[i - width] + input[i + width]);
}

kernel void multiply_naive(global float *c, global const float *a, global const float *b, int n) {
  int column = get_global_id(0), row = get_global_id(1);
  float sum = 0;
  for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

kernel void multiply_tiled(global float *c, global const float *a, global const float *b, int n) {
  local float a_tile[TILE][TILE], b_tile[TILE][TILE];
  int column = get_global_id(0), row = get_global_id(1), x = get_local_id(0), y = get_local_id(1);
  float sum = 0;
  for (int start = 0; start < n; start += TILE) {
    a_tile[y][x] = a[row * n + start + x];
    b_tile[y][x] = b[(start + y) * n + column];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int k = 0; k < TILE; k++) sum += a_tile[y][k] * b_tile[k][x];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  c[row * n + column] = sum;
}

kernel void reduce(global float *sums, global const float *input, local float *scratch) {
  size_t item = get_local_id(0);
  scratch[item] = input[get_global_id(0)];
  for (size_t stride = get_local_size(0) / 2; stride; stride /= 2) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item < stride) scratch[item] += scratch[item + stride];
  }
  if (item == 0) sums[get_group_id(0)] = scratch[0];
}

/* The group size is 256. */
kernel void histogram(global uint *bins, global const uchar *input, uint count) {
  local uint group_bins[256];
  group_bins[get_local_id(0)] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (size_t i = get_global_id(0); i < count; i += get_global_size(0)) atomic_inc(&group_bins[input[i]]);
  barrier(CLK_LOCAL_MEM_FENCE);
  atomic_add(&bins[get_local_id(0)], group_bins[get_local_id(0)]);
}
