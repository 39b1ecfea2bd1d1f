-- Builds the locale "comma", whose decimal separator is a comma, and returns the environment setting that locates it.
local helpers = require "spec.support.helpers"

local directory = helpers.make_temporary_file()
local source =
  helpers.make_temporary_file("", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
os.execute(
  ("mkdir %s && env -u LD_PRELOAD localedef --force --quiet -i %s %s/comma"):format(directory, source, directory)
)
return "LOCPATH=" .. directory
