local cl = require "clbuf"
local helpers = require "spec.support.helpers"

describe("a size of 2^32 + 16 #host", function()
  local LARGE = (1 << 32) + 16
  local ctx = helpers.ctx
  local q, buffer, view = ctx:queue(), ctx:buffer(64), cl.host("uchar", 64)

  it("never becomes 16 as an offset, a count or an index", function()
    for name, use in pairs {
      index = function() return view[LARGE] end,
      slice = function() view:slice(1, LARGE) end,
      as = function() view:as("uchar", 0, LARGE) end,
      set = function() view:set({ 1 }, LARGE) end,
      gather = function() view:gather("uchar", LARGE, 32) end,
      hexdump = function() view:hexdump(LARGE, 1) end,
      host_offset = function() cl.host("uchar", 1, { offset = LARGE }) end,
      host_align = function() cl.host("uchar", 1, { align = LARGE }) end,
      sub = function() buffer:sub(0, LARGE) end,
      write = function() q:write(buffer, "a", { offset = LARGE }) end,
      read = function() q:read(buffer, { size = LARGE }) end,
      map = function() q:map(buffer, "read", { size = LARGE }) end,
      fill = function() q:fill(buffer, 0, { size = LARGE }) end,
      copy = function() q:copy(buffer, ctx:buffer(64), { size = LARGE }) end,
      region = function() q:write_rect(buffer, view, { region = { LARGE } }) end,
      pitch = function() q:write_rect(buffer, view, { region = { 8, 2 }, dst_pitch = { LARGE } }) end,
      local_memory = function()
        q:run(helpers.get_kernel "idle", 1, buffer, 1, { 1, 2, 3, 4 }, cl.local_memory(LARGE))
      end,
      group = function() q:run(helpers.get_kernel "bump", { 16, group = LARGE }, buffer) end,
    } do
      local succeeded, message = pcall(use)
      assert(not succeeded and message:find "^[^\n]-:%d+: [%w_]+: ", name .. ": " .. tostring(message))
    end
    assert.equal(1, #view:gather("uchar", 0, LARGE))
    assert.equal(LARGE, cl.bytes(LARGE))
  end)

  it("is allocated in full, or rejected", function()
    local sparse = helpers.make_temporary_file()
    local file = assert(io.open(sparse, "wb"))
    assert(file:seek("set", LARGE - 1) and file:write "x" and file:close())
    local makers = {
      function() return cl.host("uchar", LARGE, { untouched = true }) end,
      function() return ctx:buffer(LARGE) end,
    }
    if string.packsize "T" == 4 then
      table.insert(makers, function() return cl.file("uchar", sparse) end)
      table.insert(makers, function() return ctx:pinned("uchar", LARGE) end)
      table.insert(makers, function() return ctx:svm("uchar", LARGE) end)
      table.insert(makers, function() return q:run(helpers.get_kernel "bump", LARGE, buffer) end)
    end
    for _, make in ipairs(makers) do
      local succeeded, made = pcall(make)
      if succeeded then
        assert.equal(LARGE, made.size)
        made:release()
      else
        assert.matches("^[^\n]-:%d+: CL_[%u_]+: ", made)
      end
    end
  end)
end)
