-- Runs each test with a world and an editor of its own. A spec ends with `suite.finish()`.
local Editor = require("support.editor")
local World = require("support.world")

local M = {}

local failures = 0

local function assert_no_faults(editor)
  local said = editor:text("notes") .. "\n" .. editor:lua("return vim.fn.execute('messages')")
  assert(not said:find("FAULT") and not said:find("stack traceback") and not said:find("E%d+:"), said)
end

local function describe(editor)
  local parts = vim.tbl_map(function(part)
    return ("--- %s\n%s"):format(part, editor:text(part):sub(-2000))
  end, { "chat", "panel", "input", "notes" })
  return table.concat(parts, "\n") .. "\n--- messages" .. editor:lua("return vim.fn.execute('messages')")
end

function M.test(name, body, options)
  if not name:find(vim.env.ONLY or "", 1, true) then
    return
  end
  local world = World.new()
  local editor = Editor.start(world, options)
  local ok, failure = xpcall(function()
    body(editor, world)
    assert_no_faults(editor)
  end, debug.traceback)
  io.write(ok and "ok    " or "FAIL  ", name, "\n")
  if not ok then
    failures = failures + 1
    io.write(failure, "\n", select(2, pcall(describe, editor)), "\n")
  end
  io.flush()
  editor:stop()
  world:close()
end

function M.same(expected, actual)
  if not vim.deep_equal(expected, actual) then
    error(("expected %s, but it is %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

function M.finish()
  os.exit(failures == 0 and 0 or 1)
end

function M.call(name, arguments)
  return { name = name, arguments = arguments }
end

function M.bash(command)
  return M.call("bash", { command = command })
end

function M.edit(path, old, new)
  return M.call("edit", { filePath = path, oldString = old, newString = new })
end

return M
