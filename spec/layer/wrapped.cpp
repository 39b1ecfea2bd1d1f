// A mistake behind opencl.hpp, whose line is some frames up the stack.
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

// A parameter from the namespace cl does not make a function a wrapper.
[[gnu::noinline]] static cl_int fill_buffer(int value, cl::CommandQueue &queue, cl::Buffer &buffer) {
  auto fill = [&] {
    return queue.enqueueFillBuffer(buffer, value, 0, 4096); /* certain use_while_mapped */
  };
  return fill();
}

int main() {
  std::vector<cl::Platform> platforms;
  std::vector<cl::Device> devices;
  cl::Platform::get(&platforms);
  platforms.at(0).getDevices(CL_DEVICE_TYPE_ALL, &devices);
  cl::Context context(devices.at(0));
  cl::CommandQueue queue(context, devices[0]);
  cl::Buffer buffer(context, CL_MEM_READ_WRITE, 4096);
  void *mapped = queue.enqueueMapBuffer(buffer, CL_TRUE, CL_MAP_WRITE, 0, 4096);
  queue.enqueueFillBuffer(buffer, 1, 0, 4096); /* certain use_while_mapped */
  fill_buffer(2, queue, buffer);
  queue.enqueueUnmapMemObject(buffer, mapped);
  return queue.finish();
}
