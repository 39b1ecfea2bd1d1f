-- The kernels that time kernel checks: six textbook ones, and six that are read from Debian's packages darktable,
-- python3-pyfai and python3-silx. $CLBUF_BENCH_ROOT names a directory in which those are unpacked, if not /.
local cl = require "clbuf"

local ROOT = os.getenv "CLBUF_BENCH_ROOT" or ""
local DARKTABLE = ROOT .. "/usr/share/darktable/kernels/"
local PYFAI = ROOT .. "/usr/lib/python3/dist-packages/pyFAI/resources/openCL/"
local SILX = ROOT .. "/usr/lib/python3/dist-packages/silx/resources/opencl/"
local TEXTBOOK = { "bench/kernel_checks/kernels.cl" }

local function make_input(count, seed) return cl.host("float", count):random(seed or 1) end
local function make_output(count) return { output_size = 4 * count } end

local function make_matrix_launch(side)
  local n = side // 4
  return { n, n, group = { 16, 16 } }, make_output(n * n), make_input(n * n), make_input(n * n, 2), n
end

-- `make_launch` takes the side of a square image, and returns the range and the arguments. A view stands for a buffer
-- with its contents, and { output_size= } for one that the kernel writes before it reads it.
local workloads = {
  {
    kernel = "saxpy",
    files = TEXTBOOK,
    make_launch = function(n) return n * n, make_output(n * n), make_input(n * n), make_input(n * n, 2), 1.5 end,
  },
  {
    kernel = "stencil",
    files = TEXTBOOK,
    make_launch = function(n) return { n, n }, make_output(n * n), make_input(n * n), n, n end,
  },
  { kernel = "multiply_naive", files = TEXTBOOK, make_launch = make_matrix_launch },
  { kernel = "multiply_tiled", files = TEXTBOOK, make_launch = make_matrix_launch },
  {
    kernel = "reduce",
    files = TEXTBOOK,
    make_launch = function(n)
      return { n * n, group = 256 }, make_output(n * n // 256), make_input(n * n), cl.local_memory(1024)
    end,
  },
  {
    kernel = "histogram",
    files = TEXTBOOK,
    make_launch = function(n)
      return { n * n // 64, group = 256 }, cl.host("uint", 256), cl.host("uchar", n * n):random(1), n * n
    end,
  },
  {
    package = "darktable",
    kernel = "gaussian_column_4c",
    files = { DARKTABLE .. "gaussian.cl" },
    options = "-I " .. DARKTABLE,
    make_launch = function(side)
      local n = side // 2
      -- stylua: ignore
      return n, make_input(4 * n * n), make_output(4 * n * n), n, n, 0.2, 0.05, 0.15, -0.04, -0.8, 0.16, 0.6, 0.4,
        { 1, 1, 1, 1 }, { 0, 0, 0, 0 }
    end,
  },
  {
    package = "darktable",
    kernel = "nlmeans_horiz",
    files = { DARKTABLE .. "nlmeans.cl" },
    options = "-I " .. DARKTABLE,
    make_launch = function(n)
      local range, radius = { n, n, group = { 128, 1 } }, 2
      return range, make_input(n * n), make_output(n * n), n, n, { 1, 1 }, radius, cl.local_memory(4 * 132)
    end,
  },
  {
    package = "darktable",
    kernel = "rcd_step_3_1",
    files = { DARKTABLE .. "demosaic_rcd.cl" },
    options = "-I " .. DARKTABLE,
    make_launch = function(n)
      local RGGB, range = 0x94949494, { n // 2, n }
      return range, make_input(n * n), make_input(n * n, 2), make_output(n * n), make_input(n * n, 3), n, n, RGGB
    end,
  },
  {
    package = "pyFAI",
    kernel = "csr_integrate",
    files = { SILX .. "doubleword.cl", PYFAI .. "preprocess.cl", PYFAI .. "ocl_azim_CSR.cl" },
    options = "-D NBINS=1 -D NIMAGE=1 -D WORKGROUP_SIZE=32", -- This kernel uses only the last.
    make_launch = function(n)
      local pixels, row_starts = cl.host("int", n * n):iota(), cl.host("int", n + 1):iota(0, n)
      -- stylua: ignore
      return { 32 * n, group = 32 }, make_input(n * n), make_input(n * n, 2), pixels, row_starts, n, 0, 0, 1,
        make_output(n), make_output(n), make_output(n)
    end,
  },
  {
    package = "pyFAI",
    kernel = "bsort_horizontal",
    files = { PYFAI .. "bitonic.cl" },
    make_launch = function(n)
      return { n * n // 2048, 64, group = { 1, 64 } }, make_input(n * n // 4), cl.local_memory(2048)
    end,
  },
  {
    package = "silx",
    kernel = "convol_2D_XY",
    files = { SILX .. "convolution.cl" },
    make_launch = function(side)
      local n = side // 2
      return { n, n }, make_input(n * n), make_output(n * n), make_input(25, 2), 5, 5, n, n, 1
    end,
  },
}

-- Concatenates the files, without the header for editors that pyFAI also removes. Returns nil if one is missing.
local function read_source(files)
  local parts = {}
  for i, path in ipairs(files) do
    local file <close> = io.open(path)
    if not file then
      return nil
    end
    parts[i] = file:read("a"):gsub('#include "for_eclipse.h"', "")
  end
  return table.concat(parts, "\n")
end

for _, workload in ipairs(workloads) do
  workload.source = read_source(workload.files)
  workload.title = (workload.package and workload.package .. " " or "") .. workload.kernel
end

return workloads
