local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local function format_names(list)
  local names = {}
  for i, result in ipairs(list) do
    names[i] = result.direction .. " " .. result.method
  end
  table.sort(names)
  return table.concat(names, ", ")
end

describe("the sweep's image methods", function()
  it("run only when they are requested, and are verified", function()
    local swept = cl.sweep { context = helpers.ctx, sizes = "60KiB", method = "images", budget = 0 }
    assert.equal(
      "dtod image, dtoh image, dtoh pinned_image, dtoh staged_image, htod image, htod pinned_image, htod staged_image",
      format_names(#helpers.ctx:image_formats() > 0 and swept.results or swept.skipped)
    )
    local usual = cl.sweep { context = helpers.ctx, sizes = 4096, direction = "htod", method = "all", budget = 0 }
    assert.not_matches("image", format_names(usual.results))
  end)

  it("skip a size that no image has #host", function()
    local swept = cl.sweep { sizes = "4099,4000012", direction = "htod", method = "image", budget = 0 }
    assert.same({}, swept.results)
    assert.matches("no image", swept.skipped[1].reason)
  end)
end)

describe("the advice on images #host", function()
  -- Returns the verdict for a sweep whose images take `factor` times as long, within `spread` times each way.
  local function get_verdict(seconds, factor, spread)
    local swept = cl.sweep { sizes = "64KiB", direction = "htod", method = "pinned,pinned_image", budget = 0 }
    for _, result in ipairs(swept.results) do
      result.seconds = seconds * (result.method == "pinned" and 1 or factor)
      result.seconds_low, result.seconds_high = result.seconds / spread, result.seconds * spread
    end
    for _, finding in ipairs(cl.advise(swept).findings) do
      if finding.topic == "images" then
        return finding.verdict
      end
    end
  end

  it("follows the intervals, and needs a conclusive size", function()
    assert.equal("they cost more", get_verdict(0.01, 2, 1.01))
    assert.equal("they cost no more", get_verdict(0.01, 1.02, 1.01))
    assert.equal("cannot tell", get_verdict(0.01, 1.2, 2))
    assert.equal("cannot tell", get_verdict(1e-5, 2, 1.01))
  end)
end)
