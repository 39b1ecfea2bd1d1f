-- Fails each OpenCL call of two broad programs in turn. Run it under the shim.
local cl = require "clbuf"
local shim = require "shim"

local LARGE = 13 << 20
local SOURCE = "kernel void k(global uint *x, uint n, local uint *s) { x[get_global_id(0)] += n; }"
local data, readback = cl.host("uchar", LARGE):random(1), cl.host("uchar", LARGE)

-- A program runs once for each of its calls, so the costly transfers are a program of their own.
local function run_large_transfers(ctx, q)
  local buffer = ctx:buffer(LARGE)
  q:upload(buffer, data)
  q:download(buffer, readback:fill(0))
  assert(not readback:mismatch(data), "wrong bytes, and no error")
  q:finish()
end

local function run_other_commands(ctx, q)
  local other, buffer, small = ctx:queue(), ctx:buffer(4096), ctx:buffer(cl.host("uint", 64), "use_host_ptr")
  q:fill(buffer, "\1")
  local sub, start, pinned = buffer:sub(0, 256), ctx:user_event(), ctx:pinned("uint", 64)
  q:fill(sub, "\0")
  q:write(small, ("\1\0\0\0"):rep(64), { blocking = false })
  local copied = q:copy_rect(small, sub, { region = { 16, 16 } })
  local kernel = ctx:program(SOURCE):kernel "k"
  local launch_event = other:run(kernel, { 64, wait = { copied, start } }, sub, 2, cl.local_memory(4))
  start:complete()
  assert(launch_event:status() and launch_event:duration() and other:barrier() and other:migrate(sub))
  other:read(sub, pinned)
  assert(pinned:sum() == 192 and sub.size == 256, "wrong numbers, and no error")
  q:map(small, "write"):fill(0):unmap()
  q:map(small, "read", { blocking = false })
  if ctx.device.svm_coarse then
    local svm = ctx:svm("ulong", 32)
    q:map(svm, "write"):set_pointer(32, ctx:svm("int", 1)):unmap()
    q:run(kernel, 1, svm, 1, cl.local_memory(4))
  end
  if ctx.device.out_of_order then
    local out_of_order_queue, user_event = ctx:queue { out_of_order = true }, ctx:user_event()
    out_of_order_queue:marker { wait = { user_event, out_of_order_queue:marker { wait = user_event } } }
    user_event:complete()
    out_of_order_queue:finish()
  end
  q:finish()
end

-- Returns the name of the call that failed, or nil if the program makes fewer than `call_index` calls.
local function run_with_failing_call(run_program, call_index)
  shim.fail_at(call_index)
  local ctx, q
  local succeeded, message = pcall(function()
    ctx = cl.context()
    q = ctx:queue()
    run_program(ctx, q)
  end)
  assert(
    succeeded
      or message:find "^[^\n]-:%d+: CL_OUT_OF_RESOURCES: .*; "
      or message:find "CL_DEVICE_NOT_FOUND"
      or message:find "CL_MEM_OBJECT_ALLOCATION_FAILURE",
    message
  )
  if q and not succeeded then
    assert(q:write(ctx:buffer(4), "good"):status() == "complete", "the queue is no longer usable")
  end
  if ctx then
    ctx:release()
  end
  ctx, q = nil, nil -- luacheck: ignore 311
  local deadline = cl.now() + 5
  repeat
    collectgarbage()
    cl.host("uchar", 1):release()
  until shim.live() == 0 or cl.now() > deadline
  local call = shim.fail_at(nil)
  assert(shim.live() == 0, ("%d objects leaked after %s failed as call %d"):format(shim.live(), call, call_index))
  return call
end

local failed_calls = {}
for _, run_program in ipairs { run_large_transfers, run_other_commands } do
  local call_index = 0
  repeat
    call_index = call_index + 1
    local call = run_with_failing_call(run_program, call_index)
    failed_calls[call or "none"] = true
  until not call
end

local count = -1
for _ in pairs(failed_calls) do
  count = count + 1
end
print(count)
