-- Sends a pattern into a buffer and out again, by every route that its flags allow.
local core = require "clbuf.core"
local new_fixture = require "clbuf.benchmark.fixture"

local SIZE = 16 << 10

---Each route is a name, the access that it requires, and the transfer from `source` or to `sink`.
local ROUTES = {
  write = {
    { "write", "host_write", function(fixture) fixture.q:write(fixture.buffer, fixture.source) end },
    {
      "map",
      "host_write",
      function(fixture) fixture.q:map(fixture.buffer, "write"):set(fixture.source):unmap() end,
    },
    { "kernel", "kernel_write", function(fixture) fixture:copy_with_kernel(fixture.spare, fixture.buffer) end },
    { "copy", nil, function(fixture) fixture.q:copy(fixture.spare, fixture.buffer) end },
  },
  read = {
    { "read", "host_read", function(fixture) fixture.q:read(fixture.buffer, fixture.sink) end },
    {
      "map",
      "host_read",
      function(fixture)
        local mapped <close> = fixture.q:map(fixture.buffer, "read")
        fixture.sink:set(mapped)
      end,
    },
    {
      "kernel",
      "kernel_read",
      function(fixture)
        fixture.q:read(
          fixture.spare,
          fixture.sink,
          { wait = fixture:copy_with_kernel(fixture.buffer, fixture.spare) }
        )
      end,
    },
    {
      "copy",
      nil,
      function(fixture)
        fixture.q:read(fixture.spare, fixture.sink, { wait = fixture.q:copy(fixture.buffer, fixture.spare) })
      end,
    },
  },
}

---@param fixture clbuf.Fixture
---@param routes table[]
---@return table[] select_allowed_routes
---@return string[] names
local function select_allowed_routes(fixture, routes)
  local selected, names = {}, {}
  for _, route in ipairs(routes) do
    if not (route[2] and fixture:get_denying_flag(route[2])) then
      selected[#selected + 1], names[#names + 1] = route, route[1]
    end
  end
  return selected, names
end

---@param fixture clbuf.Fixture
---@param write_route string
---@param read_route table
local function check_read_route(fixture, write_route, read_route)
  fixture:clear(fixture.sink)
  fixture.q:write(fixture.spare, fixture.sink)
  read_route[3](fixture)
  if fixture.sink:mismatch(fixture.source) then
    local cause = "with flags %s, bytes that went in by %s came out wrong by %s"
    core.raise(
      "verification_failed",
      cause:format(fixture.flags, write_route, read_route[1]),
      "avoid that flag set on this driver"
    )
  end
end

---@param ctx clbuf.Context
---@param q clbuf.Queue
---@param flags string
---@return string[] ways_in
---@return string[] ways_out
return function(ctx, q, flags)
  local fixture <close> = new_fixture(ctx, q, SIZE, flags)
  local write_routes, write_names = select_allowed_routes(fixture, ROUTES.write)
  local read_routes, read_names = select_allowed_routes(fixture, ROUTES.read)
  if fixture.flag_info.takes_pointer then
    fixture.backing:set(fixture:write_pattern(fixture.source))
    check_read_route(fixture, "the host pointer", read_routes[1])
    table.insert(write_names, "host pointer")
  end
  for trip = 0, math.max(#write_routes, #read_routes) - 1 do
    local write_route = write_routes[trip % #write_routes + 1]
    fixture:write_pattern(fixture.spare)
    write_route[3](fixture)
    check_read_route(fixture, write_route[1], read_routes[trip % #read_routes + 1])
  end
  return write_names, read_names
end
