/* Converts an NV12 frame to RGBA at half its width and height, by BT.601 in integers. Each work-item makes one pixel.
 *
 * NV12 has a plane of luma bytes, and below it a plane of half the height, in which each pair of bytes holds the
 * chroma of four pixels. The rows of both planes are `pitch` bytes apart, which is more than the frame's width. */
uint to_rgba(int luma, int u, int v) {
  luma = 298 * (luma - 16) + 128, u -= 128, v -= 128;
  uint red = clamp((luma + 409 * v) >> 8, 0, 255);
  uint green = clamp((luma - 100 * u - 208 * v) >> 8, 0, 255);
  uint blue = clamp((luma + 516 * u) >> 8, 0, 255);
  return red | green << 8 | blue << 16 | 0xFF000000;
}

kernel void nv12_to_rgba(global const uchar *frame, global uint *rgba, int pitch) {
  size_t x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
  global const uchar *chroma = frame + (2 * height + y) * pitch + 2 * x;
  rgba[y * width + x] = to_rgba(frame[2 * y * pitch + 2 * x], chroma[0], chroma[1]);
}

#ifdef __IMAGE_SUPPORT__
/* Here both planes are one image of single bytes, which has no pitch that a kernel could see. */
kernel void nv12_image_to_rgba(read_only image2d_t frame, global uint *rgba) {
  const sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
  int x = get_global_id(0), y = get_global_id(1), width = get_global_size(0), height = get_global_size(1);
  int2 luma = (int2)(2 * x, 2 * y), u = (int2)(2 * x, 2 * height + y), v = u + (int2)(1, 0);
  rgba[y * width + x] =
      to_rgba(read_imageui(frame, exact, luma).x, read_imageui(frame, exact, u).x, read_imageui(frame, exact, v).x);
}
#endif
