-- The functions that a replay in C may need, by name. Each may use those before it.
return {
  {
    "CHECK",
    [[
#define CHECK(status) check_status(status, __LINE__)

static void check_status(cl_int status, int line) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d at line %d\n", status, line);
  exit(2);
}
]],
  },
  {
    "select_device",
    [[
/* Returns the device whose number from 1 is $CLBUF_DEVICE, or else the first GPU, or else the first of any kind. */
static cl_device_id select_device(void) {
  enum { MAX_COUNT = 64 };
  cl_platform_id platforms[MAX_COUNT];
  cl_device_id devices[MAX_COUNT];
  cl_uint platform_count = 0, count = 0;
  CHECK(clGetPlatformIDs(MAX_COUNT, platforms, &platform_count));
  for (cl_uint i = 0, more; i < platform_count && i < MAX_COUNT && count < MAX_COUNT; i++)
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_COUNT - count, devices + count, &more) == CL_SUCCESS)
      count = count + more < MAX_COUNT ? count + more : MAX_COUNT;
  const char *requested = getenv("CLBUF_DEVICE");
  long number = requested && *requested ? strtol(requested, NULL, 10) : 1;
  if (number < 1 || number > (long)count) {
    fprintf(stderr, "There are %u OpenCL devices; $CLBUF_DEVICE, if it is set, must be the number of one.\n", count);
    exit(2);
  }
  for (cl_uint i = 0; !(requested && *requested) && i < count; i++) {
    cl_device_type type;
    CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL));
    if (type & CL_DEVICE_TYPE_GPU) return devices[i];
  }
  return devices[number - 1];
}
]],
  },
  {
    "build_program",
    [[
static void build_program(cl_program program, cl_device_id device, const char *options) {
  static char log[1 << 16];
  cl_int status = clBuildProgram(program, 1, &device, options, NULL, NULL);
  if (status && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
    fputs(log, stderr);
  CHECK(status);
}
]],
  },
  {
    "allocate_host_memory",
    [[
/* Returns zeroed memory that starts `page_offset` bytes into a page, as the program's did. */
static unsigned char *allocate_host_memory(size_t size, size_t page_offset) {
  size_t padded_size = (page_offset + size) / 4096 * 4096 + 4096;
  unsigned char *block = aligned_alloc(4096, padded_size);
  if (!block) CHECK(CL_OUT_OF_HOST_MEMORY);
  return (unsigned char *)memset(block, 0, padded_size) + page_offset;
}
]],
  },
  {
    "load_data",
    [[
static const unsigned char *data;

#define recorded(offset, size) (data + (offset))

/* Reads `path`, or else DATA_NAME in this source file's directory or in the current one. */
static void load_data(const char *path) {
  char adjacent_path[sizeof __FILE__ + sizeof DATA_NAME] = __FILE__;
  char *slash = strrchr(adjacent_path, '/');
  memcpy(slash ? slash + 1 : adjacent_path, DATA_NAME, sizeof DATA_NAME);
  FILE *file = fopen(path ? path : adjacent_path, "rb");
  if (!file && !path) file = fopen(DATA_NAME, "rb");
  unsigned char *bytes = allocate_host_memory(DATA_SIZE + 1, 0);
  if (!file || fread(bytes, 1, DATA_SIZE + 1, file) != DATA_SIZE) {
    fprintf(stderr, "The data of this recording, %s, is missing or is another's; give its path.\n", DATA_NAME);
    exit(2);
  }
  fclose(file);
  data = bytes;
}
]],
  },
  {
    "require_pitch",
    [[
/* The program has used offsets into a mapped image that depend on its pitches. */
static void require_pitch(size_t actual, size_t expected) {
  if (actual == expected) return;
  fprintf(stderr, "This driver gives a mapping the pitch %zu, and the program was given %zu.\n", actual, expected);
  exit(2);
}
]],
  },
  {
    "get_row_offset",
    [[
/* `count` is the number of rows in a slice. The recorded bytes have no gaps. */
typedef struct {
  size_t width, count, pitch, slice_pitch;
} Rows;

static size_t get_row_offset(Rows rows, size_t i) {
  return i % rows.count * rows.pitch + i / rows.count * rows.slice_pitch;
}
]],
  },
  {
    "set_rows",
    [[
static void set_rows(unsigned char *memory, const void *bytes, size_t size, Rows rows) {
  for (size_t i = 0; i < size / rows.width; i++)
    memcpy(memory + get_row_offset(rows, i), (const char *)bytes + i * rows.width, rows.width);
}
]],
  },
  {
    "expect_rows",
    [[
static void expect_rows(const unsigned char *memory, const void *bytes, size_t size, const char *site, Rows rows) {
  checks++;
  for (size_t i = 0; i < size / rows.width; i++) {
    const unsigned char *row = memory + get_row_offset(rows, i);
    const unsigned char *expected = (const unsigned char *)bytes + i * rows.width;
    if (memcmp(row, expected, rows.width) == 0) continue;
    size_t at = 0;
    while (at < rows.width - 1 && row[at] == expected[at]) at++;
    fprintf(stderr, "%s: check %u: byte %zu is 0x%02x, and was 0x%02x in the recording\n", site, checks,
            i * rows.width + at, row[at], expected[at]);
    mismatches++;
    return;
  }
}
]],
  },
  {
    "expect",
    [[
static void expect(const unsigned char *memory, const void *bytes, size_t size, const char *site) {
  expect_rows(memory, bytes, size, site, (Rows){size, 1, 0, 0});
}
]],
  },
  {
    "get_time",
    [[
static double get_time(void) {
  struct timespec time;
  timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}
]],
  },
}
