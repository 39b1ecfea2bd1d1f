-- What the specs share.
local assert = require "luassert"
local cl = require "clbuf"

local helpers = { build_directory = os.getenv "CLBUF_BUILD" or "build" }

helpers.ctx = cl.context()
helpers.device = helpers.ctx.device
helpers.is_remote = helpers.device.version:find "pocl%-remote" ~= nil
helpers.is_nvidia = helpers.device.platform:find "NVIDIA" ~= nil
helpers.is_oclgrind = helpers.device.platform:find "Oclgrind" ~= nil
helpers.has_own_memory = helpers.is_remote or helpers.is_nvidia

-- For the `env` of a program that leaves objects unreleased at its exit on purpose, or whose driver does.
helpers.WITHOUT_LEAK_CHECK = 'ASAN_OPTIONS="$ASAN_OPTIONS:detect_leaks=0"'

function helpers.get_platform_devices()
  local devices = {}
  for _, device in ipairs(cl.devices()) do
    devices[#devices + 1] = device.platform == helpers.device.platform and device or nil
  end
  return devices
end

helpers.TYPES = { "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double" }

local program
function helpers.get_kernel(name)
  program = program
    or helpers.ctx:program [[
    kernel void bump(global uint *x) { x[get_global_id(0)] += 1; }
    kernel void move(global const uint *from, global uint *to) { to[get_global_id(0)] = from[get_global_id(0)]; }
    kernel void peek(constant uint *from, global uint *to) { *to = *from; }
    kernel void first(global uint *from, global uint *to) { *to = *from; }
    kernel void idle(global uint *x, int n, float4 v, local uint *scratch) {}]]
  return program:kernel(name)
end

-- Asserts that `action` raises the named error at a line of a script, and returns the message.
function helpers.assert_raises(name, action, ...)
  local succeeded, message = pcall(action)
  assert(not succeeded, "expected " .. name .. ", but nothing was raised")
  assert.equal(name, tostring(message):match "^[^\n]-:%d+: ([%w_]+): ", message)
  for _, part in ipairs { ... } do
    assert(message:find(part, 1, true), ("%q is not in: %s"):format(part, message))
  end
  return message
end

function helpers.read_contents(q, buffer, type)
  local view = cl.host("uchar", buffer.size)
  q:read(buffer, view)
  return view:as(type or "uchar")
end

function helpers.read_file(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read "a"
end

local scratch_directory
local file_count = 0

-- Returns a new temporary path, and writes `contents` to it if given.
function helpers.make_temporary_file(suffix, contents)
  if not scratch_directory then
    -- mktemp leaks, and LeakSanitizer would take 0.15 s to symbolize that.
    local process <close> = io.popen "env -u LD_PRELOAD mktemp -d"
    scratch_directory = setmetatable(
      { process:read "l" },
      { __gc = function(self) os.execute("rm -rf " .. self[1]) end }
    )
  end
  file_count = file_count + 1
  local path = ("%s/%d%s"):format(scratch_directory[1], file_count, suffix or "")
  if contents then
    local file <close> = assert(io.open(path, "wb"))
    file:write(contents)
  end
  return path
end

function helpers.quote_shell_argument(argument) return "'" .. argument:gsub("'", "'\\''") .. "'" end

local function run_once(command, options)
  local stderr_path = helpers.make_temporary_file()
  local shim = options.shim
    and ('CLBUF_SHIM=%s LD_PRELOAD="$LD_PRELOAD %s/lib/shim.so"'):format(options.shim, helpers.build_directory)
  local command_line = ("%s timeout %d env %s %s %s <%s 2>%s"):format(
    os.getenv "CLBUF_SPEC_WRAPPER" or "",
    options.seconds or 300,
    options.env or "",
    shim or "",
    command,
    options.input and helpers.make_temporary_file("", options.input) or "/dev/null",
    stderr_path
  )
  local process = assert(io.popen(command_line))
  local out = process:read "a"
  local _, _, status = process:close()
  return { status = status, out = out, err = helpers.read_file(stderr_path) }
end

local SERVER_DIED, ABORTED, CRASHED = 125, 134, 139

-- Runs a command in a process of its own, which on some set-ups needs a server of its own. PoCL-Remote has a race that
-- crashes plain C too (see docs/drivers.md), so a crash is retried, as in scripts/with-remote-isolated.
function helpers.run_shell(command, options)
  local result
  for _ = 1, helpers.is_remote and 4 or 1 do
    result = run_once(command, options or {})
    local is_crash = result.status == SERVER_DIED or result.status == ABORTED or result.status == CRASHED
    -- The driver exits with this message when it reads a command from its corrupted heap.
    if not (is_crash or result.err:find "Unimplemented remote command") then
      break
    end
  end
  return result
end

-- Compiles a C or C++ program that uses OpenCL, and returns its path.
function helpers.compile_program(source, options)
  local path, compiler =
    helpers.make_temporary_file(), source:find "%.cpp$" and "c++" or (os.getenv "CC" or "cc") .. " -std=gnu2x"
  local command = "env -u LD_PRELOAD %s -g -Wall -Werror -pthread %s %s -o %s -lOpenCL"
  assert(os.execute(command:format(compiler, options or "-O1", source, path)), "cannot compile " .. source)
  return path
end

function helpers.run_clbuf(arguments, options)
  return helpers.run_shell(helpers.build_directory .. "/clbuf " .. arguments, options)
end

-- Runs a script with cl, ctx and q ready, asserts that it exits with status 0, and returns what it printed.
function helpers.run_script(source, options)
  local path = helpers.make_temporary_file(
    ".lua",
    'local cl = require "clbuf" local ctx = cl.context() local q = ctx:queue() ' .. source
  )
  local result = helpers.run_shell("lua5.4 " .. path, options)
  assert.equal(0, result.status, result.err)
  return result.out
end

return helpers
