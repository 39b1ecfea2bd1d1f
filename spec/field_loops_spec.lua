local cl = require "clbuf"

local function select_column(view, width) return view:reshape({ #view // width, width }):crop { region = { 1 } } end

local function pack_reductions(view) return ("ddd"):pack(view:sum(), view:min(), view:max()) end

describe("reductions over strided elements #host", function()
  it("have the bits of those over a contiguous copy", function()
    for _, type in ipairs { "float", "double", "int" } do
      for _, width in ipairs { 2, 5, 7 } do
        for _, count in ipairs { 1, 7, 31, 32, 33, 100, 70001 } do
          local column = select_column(cl.host(type, count * width):random(count), width)
          assert.equal(pack_reductions(column:convert(type)), pack_reductions(column))
          local bytes = cl.host("uchar", column.size * width):random(count)
          column = select_column(bytes:as(type), width)
          assert.equal(pack_reductions(column:convert(type)), pack_reductions(column))
        end
      end
    end
  end)

  it("find a NaN or an infinity at every index", function()
    for _, type in ipairs { "float", "double" } do
      for index = 1, 70 do
        local column = select_column(cl.host(type, 70 * 7):random(index), 7)
        column[index], column[index % 70 + 1] = math.huge, -math.huge
        assert.same({ -math.huge, math.huge }, { column:min(), column:max() })
        column[index] = 0 / 0
        for _, value in ipairs { column:sum(), column:min(), column:max() } do
          assert.is_true(value ~= value)
        end
      end
    end
  end)
end)

describe("converting float to half #host", function()
  it("rounds as converting through double does, on both sides of each tie", function()
    for first_bits = -1, 1 do
      local floats = cl.host("uint", 1 << 20):iota(first_bits, 1 << 12):as "float"
      assert.is_nil(floats:convert("half"):mismatch(floats:convert("double"):convert "half"))
    end
  end)
end)
