local cl = require "clbuf"
local helpers = require "spec.support.helpers"

local function create_directory()
  local directory = helpers.make_temporary_file()
  assert(os.execute("mkdir " .. directory))
  return directory
end

local function list_directory(directory) return helpers.run_shell("ls -A " .. directory).out end

describe("a saved file #host", function()
  local view = cl.host("uchar", { 104, 105 })

  it("is the target of a chain of symbolic links, also a dangling one", function()
    local directory = create_directory()
    local command = "cd %s && mkdir data && ln -s data/second first && ln -s ../target data/second"
    assert(os.execute(command:format(directory)))
    for _, expected in ipairs { "hi", "h" } do
      cl.host("uchar", { expected:byte(1, -1) }):save(directory .. "/first")
      assert.equal(expected, helpers.read_file(directory .. "/target"))
      assert.equal("data/second\n", helpers.run_shell("readlink " .. directory .. "/first").out)
    end
    assert.equal("data\nfirst\ntarget\n", list_directory(directory))
  end)

  it("is rejected if its link is a loop, or leads into a missing directory", function()
    local directory = create_directory()
    assert(os.execute(("cd %s && ln -s loop loop && ln -s missing/file broken"):format(directory)))
    helpers.assert_raises("cannot_write", function() view:save(directory .. "/loop") end, "symbolic links")
    helpers.assert_raises("cannot_write", function() view:save(directory .. "/broken") end, "No such file")
    assert.equal("broken\nloop\n", list_directory(directory))
  end)

  it("keeps its permissions, and may have a name of the maximum length", function()
    local path = create_directory() .. "/" .. ("x"):rep(255)
    view:save(path)
    assert(os.execute("chmod 640 " .. path))
    view:save(path)
    assert.equal("640\n", helpers.run_shell("stat -c %a " .. path).out)
  end)

  for name, number in pairs { INT = 2, TERM = 15, HUP = 1, KILL = 9 } do
    for _, interpreter in ipairs { "lua5.4", helpers.build_directory .. "/clbuf run" } do
      it(("is whole, and leaves no temporary file, after SIG%s in %s"):format(name, interpreter), function()
        local directory = create_directory()
        local script = ([[
          local files, path = require "clbuf.support.files", %q
          files.write(path, "old")
          files.write(path, function(file)
            file:write("new "):flush()
            io.popen("kill -%s $PPID"):close()
            return file:write "contents"
          end)
          print "not stopped"]]):format(directory .. "/out", name)
        local line = ("%s %s; echo $?"):format(interpreter, helpers.make_temporary_file(".lua", script))
        local status =
          tonumber(helpers.run_shell("--default-signal sh -c " .. helpers.quote_shell_argument(line)).out)
        assert.equal(name == "INT" and interpreter == "lua5.4" and 1 or 128 + number, status)
        local contents = helpers.read_file(directory .. "/out")
        assert.is_true(contents == "old" or contents == "new contents", contents)
        -- SIGKILL cannot be handled, and not every file system has O_TMPFILE.
        if name ~= "KILL" then
          assert.equal("out\n", list_directory(directory))
        end
      end)
    end
  end
end)

describe("a coroutine that fails inside clbuf #host", function()
  it("leaves no file open", function()
    local script = [[
      local function count_descriptors()
        local pipe <close> = io.popen "sleep 0.1; ls /proc/$PPID/fd | wc -l"
        return pipe:read "n"
      end
      local function fail_in_coroutine(...) assert(not coroutine.resume(coroutine.create((...)), select(2, ...))) end
      collectgarbage "stop"
      local before = count_descriptors()
      fail_in_coroutine(cl.load, "spec")
      fail_in_coroutine(cl.trace, error, %q)
      print(count_descriptors() - before)]]
    assert.equal("0\n", helpers.run_script(script:format(helpers.make_temporary_file ".json")))
  end)
end)
