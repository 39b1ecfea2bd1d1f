-- For the specs that need the analyzer, which a build without libclang lacks.
local helpers = require "spec.support.helpers"

local analyzer = { path = helpers.build_directory .. "/lib/clbuf/analyzer" }

local file <close> = io.open(analyzer.path)
local is_built = file ~= nil

-- Takes busted's `it` and `pending`, and returns the one to declare such specs with.
function analyzer.select_it(it, pending)
  return is_built and it
    or function(name) pending(name .. " (this build has no analyzer; install libclang-22-dev)") end
end

local is_32_bit_pocl = string.packsize "T" == 4 and helpers.device.platform:find "Portable" ~= nil

-- The same, for specs that launch instrumented kernels.
function analyzer.select_it_with_checks(it, pending)
  return not is_32_bit_pocl and analyzer.select_it(it, pending)
    or function(name) pending(name .. " (32-bit PoCL runs kernels unchecked)") end
end

-- Removes the REPL's warnings from its standard error, where kernels are expected to run unchecked.
function analyzer.remove_unchecked_warnings(text)
  return is_built and not is_32_bit_pocl and text or (text:gsub("[^\n]*warning: unchecked_kernel[^\n]*\n", ""))
end

return analyzer
