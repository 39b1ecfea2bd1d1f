-- Programs of other projects, from Debian. `essence` leaves out of their output what differs from run to run.
-- `kernel_counts` has the number of kernels with each status under `clbuf check`.
local helpers = require "spec.support.helpers"

local FFMPEG = "ffmpeg -v error -init_hw_device opencl=o:0.0 -filter_hw_device o -f lavfi -i testsrc=s=320x240:d=0.4 "
  .. "-vf format=yuv420p,hwupload,%s,format=yuv420p -f md5 -"
-- A binary that PyOpenCL cached in a run without the layer has no source, so its kernels would go unchecked.
local PYTEST = "env PYOPENCL_NO_CACHE=1 PYOPENCL_TEST=%s /usr/bin/python3 -m pytest -p no:cacheprovider -q -rA "
  .. "--tb=no -W ignore /usr/share/doc/python-pyopencl-doc/examples/%s"

local function pytest(file) return PYTEST:format(helpers.quote_shell_argument(helpers.device.platform), file) end

local function keep_output(output) return output end

local function strip_figures(output) return (output:gsub("%s*[%d.]+", ""):gsub("%s*inf", "")) end

local function extract_verdicts(output)
  local lines = {}
  for verdict, name in output:gmatch "\n(%u+) [^\n]-::([%w_]+)" do
    table.insert(lines, verdict .. " " .. name)
  end
  return table.concat(lines, "\n")
end

return {
  { name = "clpeak", command = "clpeak --transfer-bandwidth", essence = strip_figures, kernel_counts = {} },
  {
    name = "ffmpeg's unsharp",
    command = FFMPEG:format "unsharp_opencl,hwdownload",
    essence = keep_output,
    kernel_counts = { checked = 1 },
  },
  {
    name = "ffmpeg's sobel",
    command = FFMPEG:format "sobel_opencl,hwmap=mode=read",
    essence = keep_output,
    kernel_counts = { checked = 1 },
  },
  {
    name = "PyOpenCL's test_wrapper",
    command = pytest "test_wrapper.py",
    essence = extract_verdicts,
    kernel_counts = { checked = 8, unchecked = 1 }, -- One is from clLinkProgram.
  },
  {
    name = "PyOpenCL's test_enqueue_copy",
    command = pytest "test_enqueue_copy.py",
    essence = extract_verdicts,
    kernel_counts = {},
  },
}
