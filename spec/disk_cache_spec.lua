local helpers = require "spec.support.helpers"

describe("the disk cache #host", function()
  local directory

  -- Runs a shell script in which `client` is spec/instrumentation/cache_client.c, and $ENTRIES the cache's directory.
  local function run_script(script)
    local prelude = 'export XDG_CACHE_HOME=%s; ENTRIES=$XDG_CACHE_HOME/clbuf/kernels; client() { %s "$@"; }; '
    local client = helpers.quote_shell_argument(helpers.build_directory .. "/cache_client")
    local run = helpers.run_shell(
      "env -u LD_PRELOAD bash -ec " .. helpers.quote_shell_argument(prelude:format(directory, client) .. script)
    )
    assert.equal("", run.err)
    assert.equal(0, run.status)
    return run.out
  end

  before_each(function() directory = helpers.run_shell("mktemp -d").out:match "%S+" end)
  after_each(function() helpers.run_shell("rm -r " .. directory) end)

  it("returns the latest value of a key to another process", function()
    local script = "client store a 1 store b 2 store a 3 store '' ''; client load a load b load c load ''"
    assert.equal("3\n2\nmiss\n\n", run_script(script))
  end)

  it("misses an entry that is truncated, altered, another key's or no file, and replaces it", function()
    local damages = {
      "truncate -s 0 $entry",
      "truncate -s -1 $entry",
      "truncate -s -1 $entry; printf x >>$entry",
      "printf '\\377\\377\\377\\377' | dd of=$entry bs=1 seek=12 conv=notrunc status=none",
      "rm $entry; client store yek value; mv $ENTRIES/* $entry",
      "rm $entry; mkfifo $entry",
    }
    local script = "client store key value; entry=$(echo $ENTRIES/*); "
      .. table.concat(damages, "; client load key store key value load key; ")
      .. "; client load key store key value load key"
    assert.equal(("miss\nvalue\n"):rep(#damages), run_script(script))
  end)

  it("evicts the least recently used entries above 256 MiB", function()
    local output = run_script [[
      client store used 1 store unused 2
      touch -d '3 days ago' $ENTRIES/*
      truncate -s 200M $ENTRIES/older $ENTRIES/newer
      touch -d '2 days ago' $ENTRIES/older
      touch -d '1 day ago' $ENTRIES/newer
      client load used store new 3 load used load unused load new
      ls $ENTRIES | grep -v test-]]
    assert.equal("1\n1\nmiss\n3\nnewer\n", output)
  end)

  it("gives concurrent processes whole values, and leaves one file", function()
    local script = "for letter in a b c; do client churn key $letter & done; wait; ls $ENTRIES | wc -l"
    assert.equal(("0 failures\n"):rep(3) .. "1\n", run_script(script))
  end)

  it("uses the home directory unless $XDG_CACHE_HOME is absolute", function()
    local script =
      "export HOME=$XDG_CACHE_HOME; XDG_CACHE_HOME=relative client store a 1; ls ~/.cache/clbuf/kernels | wc -l"
    assert.equal("1\n", run_script(script))
  end)

  it("stores nothing without a usable directory, or above the process's file size limit", function()
    local output = run_script [[
      XDG_CACHE_HOME=/dev/null client store a 1 load a
      (unset XDG_CACHE_HOME HOME; client store a 1 load a)
      (ulimit -f 0; client store a 1 load a) | cat]]
    assert.equal(("miss\n"):rep(3), output)
  end)
end)
