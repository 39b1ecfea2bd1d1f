local cl = require "clbuf"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"
local lua_calls = require "spec.support.lua_calls"

local NONE, is_valid_but_slow = lua_calls.NONE, lua_calls.is_valid_but_slow

local function build_invalid_values(ctx)
  local values = {
    NONE,
    true,
    "",
    "x",
    "a\0b",
    ("9"):rep(5000),
    -1,
    0,
    0.5,
    1 << 41,
    1 << 53,
    math.maxinteger,
    math.mininteger,
    1e308,
    0 / 0,
    math.huge,
    {},
    { {} },
    { -1, math.maxinteger },
    { nonsense = 1 },
    os.clock,
    cl.null,
    io.stderr,
    coroutine.create(print),
  }
  local function create_objects()
    return {
      ctx:queue(),
      ctx:buffer(64),
      cl.host("int", 16),
      ctx:queue():marker(),
      cl.local_memory(4),
      ctx:queue():map(ctx:buffer(64), "write"),
    }
  end
  for _, object in ipairs(create_objects()) do
    table.insert(values, object)
  end
  for _, object in ipairs { cl.context(), helpers.get_kernel "idle", table.unpack(create_objects()) } do
    object:release()
    table.insert(values, object)
  end
  return values
end

-- A valid call of every public function, with new objects for each trial.
local function build_valid_calls(ctx, program, kernel)
  local function new_queue() return ctx:queue() end
  local function new_buffer() return ctx:buffer(64) end
  local function new_view() return cl.host("ulong", 8) end
  local function add_wait_list(options)
    options.wait = {}
    return options
  end
  local function make_transfer_arguments()
    return new_queue(), new_buffer(), new_view(), add_wait_list { offset = 0, blocking = true }
  end
  local function make_staged_arguments() return new_queue(), new_buffer(), new_view(), add_wait_list { offset = 0 } end
  local function make_rectangle_options()
    return add_wait_list { region = { 4, 2 }, src_origin = 0, dst_origin = 0, src_pitch = 8, dst_pitch = 8 }
  end
  local function new_event() return new_queue():marker() end
  local function new_user_event() return ctx:user_event() end
  return {
    cl = {
      devices = function() end,
      now = function() end,
      context = function() return { device = 1, workarounds = true } end,
      host = function() return "int", 4, { align = 8, offset = 0, huge_pages = false, untouched = true } end,
      file = function() return "uchar", "LICENSE" end,
      local_memory = function() return 4 end,
      copy = function() return new_view(), new_view(), "loop" end,
      bytes = function() return 4 end,
      time = function() return os.clock end,
      sample = function() return 1, os.clock, os.clock end,
      check_flags = function() return "read_only", false end,
    },
    context = {
      queue = function() return ctx, { device = ctx.device, out_of_order = false, profiling = true } end,
      buffer = function() return ctx, 64, "read_only", { name = "b" } end,
      pinned = function() return ctx, "int", 4 end,
      register_host_memory = function() return ctx, cl.host("int", 4) end,
      unregister_host_memory = function() return ctx, ctx:register_host_memory(cl.host("int", 4)) end,
      svm = function() return ctx, "int", 4, 0 end,
      program = function() return ctx, "kernel void k(void) {}", "" end,
      program_file = function() return ctx, "kernels/memory.cl", "" end,
      workarounds = function() return ctx end,
      user_event = function() return ctx end,
      inventory = function() return ctx end,
      tolerate = function() return ctx, os.clock end,
    },
    queue = {
      flush = new_queue,
      finish = new_queue,
      write = make_transfer_arguments,
      read = make_transfer_arguments,
      upload = make_staged_arguments,
      download = make_staged_arguments,
      marker = function() return new_queue(), add_wait_list {} end,
      barrier = function() return new_queue(), add_wait_list {} end,
      copy = function()
        return new_queue(), new_buffer(), new_buffer(), add_wait_list { src_offset = 0, dst_offset = 0, size = 4 }
      end,
      fill = function() return new_queue(), new_buffer(), "a", add_wait_list { offset = 0, size = 4 } end,
      migrate = function() return new_queue(), { new_buffer() }, "host", add_wait_list {} end,
      write_rect = function() return new_queue(), new_buffer(), new_view(), make_rectangle_options() end,
      read_rect = function() return new_queue(), new_buffer(), new_view(), make_rectangle_options() end,
      copy_rect = function() return new_queue(), new_buffer(), new_buffer(), make_rectangle_options() end,
      map = function()
        return new_queue(),
          new_buffer(),
          "read",
          add_wait_list { type = "int", offset = 0, size = 4, blocking = true }
      end,
      run = function()
        return new_queue(),
          kernel,
          add_wait_list { 1, group = 1, offset = 0 },
          new_buffer(),
          1,
          { 1, 2, 3, 4 },
          cl.local_memory(4)
      end,
    },
    buffer = { sub = function() return new_buffer(), 0, 4, 0, { name = "s" } end, unmap = new_buffer },
    program = { kernel = function() return program, "k" end, get_type = function() return program, "int" end },
    kernel = { reload = function() return ctx:program_file("kernels/memory.cl"):kernel "copy" end },
    event = {
      wait = new_event,
      status = new_event,
      duration = new_event,
      timestamps = new_event,
      complete = new_user_event,
      fail = new_user_event,
    },
    view = {
      totable = new_view,
      bytes = new_view,
      sum = new_view,
      snapshot = new_view,
      slice = function() return new_view(), 1, 2 end,
      as = function() return new_view(), "int", 0, 1 end,
      fill = function() return new_view(), 1 end,
      iota = function() return new_view(), 0, 1 end,
      random = function() return new_view(), 1, 1 end,
      set = function() return new_view(), { 1 }, 1 end,
      mismatch = function() return new_view(), new_view() end,
      diff = function() return new_view(), new_view() end,
      hexdump = function() return new_view(), 0, 4 end,
      set_pointer = function() return new_view(), 1, new_view() end,
      unmap = function() return new_queue():map(new_buffer(), "read"), add_wait_list { queue = new_queue() } end,
    },
  }
end

describe("every public function #host", function()
  local ctx = helpers.ctx
  local invalid_values = build_invalid_values(ctx)
  local calls = build_valid_calls(ctx, ctx:program "kernel void k(void) {}", helpers.get_kernel "idle")
  setmetatable(calls.cl, { __index = lua_calls.build_valid_calls(ctx) })
  -- Each file in spec/calls adds the valid calls of one subject, by class and name.
  for path in io.popen("ls spec/calls/*.lua 2>/dev/null"):lines() do
    for class, extra_calls in pairs(dofile(path)(ctx)) do
      calls[class] = calls[class] or {}
      for name, make_arguments in pairs(extra_calls) do
        calls[class][name] = make_arguments
      end
    end
  end

  local function check_mutated_call(name, call, make_arguments, position, key, value)
    local arguments = table.pack(make_arguments())
    local container = key and arguments[position] or arguments
    if value == NONE then
      container[key or position] = nil
    else
      container[key or position] = value
    end
    local succeeded, message = pcall(call, table.unpack(arguments, 1, math.max(arguments.n, position)))
    local label = ("%s, argument %d, key %s, value %s: "):format(name, position, key, tostring(value):sub(1, 40))
    assert(succeeded or tostring(message):find "^[^\n]-:%d+: [%w_]+: ", label .. tostring(message))
  end

  for class, members in
    pairs(setmetatable({ cl = cl }, {
      __pairs = function(classes)
        for name, class_members in pairs(core.members) do
          classes[name] = class_members
        end
        return next, classes
      end,
    }))
  do
    for name, call in pairs(members) do
      if type(call) == "function" and name ~= "help" then
        it(class .. "." .. name .. " survives wrong types, extreme numbers and released objects", function()
          local make_arguments = name == "release" and function() return nil end or calls[class][name]
          local sample = table.pack(make_arguments())
          if
            name ~= "time"
            and name ~= "sample"
            and name ~= "run"
            and not lua_calls.build_valid_calls(ctx)[name]
          then
            local excess_arguments = { [6] = 1, table.unpack(sample, 1, sample.n) }
            helpers.assert_raises("CL_INVALID_VALUE", function() call(table.unpack(excess_arguments, 1, 6)) end)
          end
          for position = 1, math.max(sample.n, 1) do
            for _, value in ipairs(name == "release" and build_invalid_values(ctx) or invalid_values) do
              local is_path = name == "save" and position == 2 and type(value) == "string"
              if not is_valid_but_slow(name, value) and not is_path then
                check_mutated_call(name, call, make_arguments, position, nil, value)
              end
              for key in
                pairs(
                  type(sample[position]) == "table" and not getmetatable(sample[position]) and sample[position]
                    or {}
                )
              do
                if not is_valid_but_slow(name, value, key) then
                  check_mutated_call(name, call, make_arguments, position, key, value)
                end
              end
            end
          end
        end)
      end
    end
  end
end)
