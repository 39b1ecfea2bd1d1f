local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local MIB = 1 << 20

describe("a large file #host", function()
  it("has its own bytes in a block that an earlier file has used", function()
    local path, retained_view = helpers.make_temporary_file ".bin", nil
    for seed, size in ipairs { 33 * MIB, 37 * MIB + 1, 32 * MIB, 33 * MIB } do
      local expected <close> = cl.host("uchar", size):random(seed):save(path)
      local view = cl.file("uchar", path)
      assert.is_nil(view:mismatch(expected))
      if seed == 2 then
        retained_view = view
      else
        view:release()
      end
    end
    assert.is_nil(retained_view:mismatch(cl.host("uchar", #retained_view):random(2)))
  end)
end)
