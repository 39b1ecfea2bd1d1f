/* headers PATH BUILT EDITED: builds a kernel whose body is the file PATH with the text BUILT, replaces that text by
 * EDITED, and launches the kernel while its parameter `x` is mapped for reading. With $COMPUTED_INCLUDE, a macro
 * names the file. */
#include <stdbool.h>

#include "setup.h"

static void write_file(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

int main(int argc, char **argv) {
  EXPECT(argc == 4);
  set_up();
  write_file(argv[1], argv[2]);
  bool is_computed = getenv("COMPUTED_INCLUDE");
  const char *source[] = {"kernel void k(global int *x, global int *y) {\n",
                          is_computed ? "#define PATH \"" : "#include \"", argv[1],
                          is_computed ? "\"\n#include PATH\n}" : "\"\n}"};
  cl_program built = clCreateProgramWithSource(context, 4, source, NULL, NULL);
  MUST(clBuildProgram(built, 0, NULL, "", NULL, NULL));
  write_file(argv[1], argv[3]);
  cl_mem x = FILLED_BUFFER(), y = FILLED_BUFFER();
  void *mapped = MAP(x, CL_MAP_READ);
  cl_kernel kernel = with_buffers(clCreateKernel(built, "k", NULL), x, y);
  MUST(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, NO_EVENTS));
  MUST(clFinish(queue));
  UNMAP(x, mapped);
  release(x);
  release(y);
  return 0;
}
