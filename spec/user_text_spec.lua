-- Text from a user must stay text in every format, and each file must satisfy an independent parser.
local cl = require "clbuf"
local helpers = require "spec.support.helpers"

-- Each text, and what a reader must find where that differs.
local TEXTS = {
  { "50% full %s %d %%" },
  { "ends in \\" },
  { "`echo x` @macro $1 #" },
  { [['a' "b" \n \101 \U+221E]] },
  { "a^b_c {/x d} ~e &{f}" },
  { "<b>&amp;&#x0;]]><!--" },
  { "=1+1, @SUM(A1); -2" },
  { "a\nb\r\1\27[2J\127\u{9B}c", "a b   [2J  c" },
  { "é\255\237\160\128\u{FFFF}\195", "é??????" },
}

local PARSER = [[
import csv, html.parser, json, sys, urllib.parse, xml.etree.ElementTree as xml
format, path = sys.argv[1:]
contents = open(path, encoding="utf-8", newline="").read()
def print_json(value):
    if isinstance(value, str): print(value)
    elif isinstance(value, (list, dict)):
        for item in value.values() if isinstance(value, dict) else value: print_json(item)
def print_svg(source): print("\n".join(xml.fromstring(source).itertext()))
class Page(html.parser.HTMLParser):
    def handle_data(self, data): print(data)
    def handle_starttag(self, tag, attributes):
        assert tag != "b"
        if tag == "img": print_svg(urllib.parse.unquote(dict(attributes)["src"].split(",", 1)[1]))
if format == "json": print_json(json.loads(contents))
elif format == "svg": print_svg(contents)
elif format == "html": Page().feed(contents)
elif format == "csv":
    rows = list(csv.reader(open(path, encoding="utf-8", newline=""), strict=True))
    assert all(len(row) == len(rows[0]) for row in rows)
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    print_json(rows)
else: print(contents)
]]

-- Returns the text that Python's parser for the format finds in the rendered documents.
local function parse_rendered(documents, format)
  local rendered = cl.render(documents, format)
  assert.is_nil(rendered:find "[%z\1-\8\11-\31\127]", format)
  local command = ("env -u LD_PRELOAD /usr/bin/python3 -X utf8 - %s %s"):format(
    format,
    helpers.make_temporary_file("", rendered)
  )
  local result = helpers.run_shell(command, { input = PARSER })
  assert.same({ 0, "" }, { result.status, result.err }, format)
  return result.out
end

local function assert_contains(text, expected, format)
  assert(text:find(expected, 1, true), ("%s lacks %q"):format(format, expected))
end

local function set_up_case() return { run = os.clock } end

local function run_experiment(text, sizes)
  local cases = { { "case " .. text, set_up_case }, { "skipped", function() return { skip = "why " .. text } end } }
  local options = { name = "name " .. text, label = text, sizes = sizes, cases = cases, budget = 0 }
  options.context = helpers.ctx
  return cl.experiment(options)
end

describe("a user's text #host", function()
  local experiments = {}

  lazy_setup(function()
    for i, text in ipairs(TEXTS) do
      -- A chart has bars for one size, and curves for more.
      experiments[i] = run_experiment(text[1], { { "size " .. text[1], 64 }, i % 2 == 0 and 128 or nil })
    end
  end)

  for _, format in ipairs { "table", "json", "csv", "svg #gnuplot", "html #gnuplot" } do
    it("stays text in an experiment as " .. format, function()
      local name = format:match "%a+"
      local parsed = parse_rendered(experiments, name)
      for _, text in ipairs(TEXTS) do
        for _, field in ipairs { "name ", "case ", "size ", name ~= "csv" and name ~= "svg" and "why " or nil } do
          assert_contains(parsed, field .. (text[2] or text[1]), name)
        end
      end
    end)
  end

  for _, format in ipairs { "table", "json", "csv", "svg #gnuplot", "html #gnuplot" } do
    it("stays text in the names, values and errors of parameters as " .. format, function()
      local name, values = format:match "%a+", { "fails" }
      for i, text in ipairs(TEXTS) do
        values[i + 1] = text[1]
      end
      local names = { "=" .. TEXTS[3][1] .. TEXTS[6][1], "@" .. TEXTS[4][1] .. TEXTS[2][1] }
      local function set_up(point) return point[names[1]] == "fails" and error(TEXTS[6][1], 0) or set_up_case() end
      -- One value makes a curve, and two a heat map.
      for _, other_values in ipairs { { TEXTS[1][1] }, { TEXTS[1][1], TEXTS[7][1] } } do
        local parameters = { { names[1], values }, { names[2], other_values } }
        local cases = { { TEXTS[3][1], set_up } }
        local experiment =
          cl.experiment { context = helpers.ctx, parameters = parameters, cases = cases, budget = 0 }
        local parsed = parse_rendered(experiment, name)
        assert_contains(parsed, names[1], name)
        for _, text in ipairs(TEXTS) do
          -- JSON and CSV keep some of the characters that the other formats replace.
          if not text[2] or (name ~= "json" and name ~= "csv") then
            assert_contains(parsed, text[2] or text[1], name)
          end
        end
      end
    end)
  end

  it("is rejected if it contains a zero byte", function()
    helpers.assert_raises("CL_INVALID_VALUE", function() run_experiment("a\0b", { 64 }) end, "contains a zero byte")
  end)

  it("is shortened between characters in a chart #gnuplot", function()
    local sizes = { { "5%" .. ("é"):rep(40), 1 }, { ("%"):rep(48), 2 }, { ("é"):rep(70), 3 } }
    local experiment = run_experiment("", sizes)
    local parsed = parse_rendered(experiment, "svg")
    for _, expected in ipairs { "5%" .. ("é"):rep(21) .. "...", sizes[2][1], ("é"):rep(57) .. "..." } do
      assert_contains(parsed, expected, "svg")
    end
    assert.equal("\137PNG", cl.render({ experiment, table.unpack(experiments) }, "png"):sub(1, 4))
  end)

  it("stays text in a scenario, a comparison and a trace", function()
    local lab, q, buffer = cl.lab("mine", "", {}), helpers.ctx:queue(), helpers.ctx:buffer(64)
    local comparisons = {}
    local trace = cl.trace(function()
      for i, text in ipairs(TEXTS) do
        local answer = { observed = "field " .. text[1]:gsub("[\n\r]", " "), facts = { [text[1]] = text[1] } }
        lab:point(text[1], text[1], function() return answer end)
        comparisons[i] = cl.compare(experiments[i], experiments[i])
        load("local q, buffer = ... q:fill(buffer, 0):wait()", "@" .. text[1])(q, buffer)
      end
    end)
    local scenario = lab:finish()
    for _, format in ipairs { "table", "json", "html" } do
      for _, documents in ipairs { scenario, comparisons } do
        local parsed = parse_rendered(documents, format)
        for _, text in ipairs(TEXTS) do
          assert_contains(parsed, text[2] and text[2]:sub(1, 2) or text[1], format)
        end
      end
    end
    assert_contains(parse_rendered(trace, "json"), TEXTS[4][1], "trace")
  end)
end)
