-- A kernel updates one of the eight fields of each particle. Is an array of structs or a struct of arrays faster, and
-- with which work-group size?
-- Try: clbuf run examples/struct-layout.lua struct-layout.html struct-layout.json
local cl = require "clbuf"

local PARTICLE_COUNT, FIELD_COUNT = 1 << 20, 8
local ctx <close> = cl.context()
local q = ctx:queue()
local program = ctx:program [[
  typedef struct { float x, y, z, vx, vy, vz, mass, charge; } Particle;

  kernel void move_structs(global Particle *particles) {
    size_t i = get_global_id(0);
    particles[i].x += particles[i].vx;
  }

  /* The eight arrays lie one after another, in the order of the fields. */
  kernel void move_arrays(global float *fields) {
    size_t i = get_global_id(0), count = get_global_size(0);
    fields[i] += fields[3 * count + i];
  }]]

-- `x_stride` is the distance in bytes from one particle's x to the next.
local function make_case(kernel, x_stride)
  return function(point)
    local buffer = ctx:buffer(4 * FIELD_COUNT * PARTICLE_COUNT)
    q:fill(buffer, 1, { type = "float" }):wait()
    local function verify()
      local fields <close> = q:map(buffer, "read")
      local x = fields:gather("float", 0, x_stride):slice(1, PARTICLE_COUNT)
      return x:min() == 2 and x:max() == 2
    end
    -- A work-group size that the device does not support raises here, and is listed under `failed`.
    local function run() return q:run(kernel, { PARTICLE_COUNT, group = point.group_size }, buffer) end
    return { run = run, verify = verify }
  end
end

local result = cl.experiment {
  name = "Moving 2^20 particles",
  context = ctx,
  parameters = { { "group_size", { 4, 16, 64, 256, 1024 } } },
  stop_early = false, -- The slow layout's curve is of interest too.
  cases = {
    { "array of structs", make_case(program:kernel "move_structs", 4 * FIELD_COUNT) },
    { "struct of arrays", make_case(program:kernel "move_arrays", 4) },
  },
}
print(result)
for _, path in ipairs(arg) do
  cl.save(result, path)
end
