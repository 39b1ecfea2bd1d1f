local analyzer = require "spec.support.analyzer"
local cl = require "clbuf"
local complete = require "clbuf.repl.complete"
local core = require "clbuf.core"
local helpers = require "spec.support.helpers"

describe("completion #host", function()
  local range = { size = 4, alignment = 4, fields = { { name = "lowest", type = "int", offset = 0 } } }
  local particle_type = core.make_type {
    name = "Particle",
    size = 32,
    alignment = 16,
    fields = {
      { name = "position", type = "float4", offset = 0 },
      { name = "ranges", type = { element = range, length = 2 }, offset = 16 },
    },
  }

  it("completes fields from the type, even of memory that is unreadable", function()
    local q <close> = helpers.ctx:queue()
    local m <close> = q:map(helpers.ctx:buffer(64), "write_invalidate_region", { type = particle_type })
    local variables = { m = m, element = m[1], views = { m }, i = 1, Particle = particle_type }
    for line, expected in pairs {
      ["m[6].po"] = "sition",
      ["print(1, m[f(j) + #m].ranges[k].l"] = "owest",
      ["x = 'a' .. element.ra"] = "nges",
      ["views[i][2].po"] = "sition",
      ['m:select_field "po'] = "sition",
      ["m:slice(1, 2):select_field('ranges[2].lo"] = "west",
      ["m:select_field('ranges')[1][1].lo"] = "west",
      ["m:select_f"] = "ield",
      ["m.event:dur"] = "ation",
      ["Particle.al"] = "ignment",
      ["cl.host('ushort1"] = "6",
      ["m[1].unknown.po"] = "",
      ["m[1]:po"] = "",
    } do
      assert.equal(expected, (complete(line, variables)), line)
    end
    assert.same({ "", "w x y z" }, { complete("m[i].position.", variables) })
  end)

  it("runs no code of the user's", function()
    local call_count = 0
    local function count_call() call_count = call_count + 1 end
    local proxy = setmetatable({}, { __index = count_call, __pairs = count_call })
    local object = setmetatable({}, { __index = { inherited = cl.host(particle_type, 1) } })
    local variables = { proxy = proxy, f = count_call, object = object }
    for _, line in ipairs {
      "proxy.",
      "proxy.a.b",
      "proxy[f()].",
      "f().",
      "proxy:f():select_field '",
      "].",
      "x[nil].",
    } do
      assert.equal("", (complete(line, variables)))
    end
    assert.equal("sition", (complete("object.inherited[1].po", variables)))
    assert.equal(0, call_count)
  end)

  analyzer.select_it(it, pending)("completes the names of a program's types", function()
    local program <close> = helpers.ctx:program "typedef struct { int a; } Particle; struct node { int b; };"
    assert.equal("ticle", (complete('program:get_type "Par', { program = program })))
    assert.equal("de", (complete("program:get_type('struct no", { program = program })))
  end)
end)
