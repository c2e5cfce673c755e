package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same = suite.test, suite.same

test("a killed server is restarted, with the session, the draft and the unsaved text", function(editor, world)
  world:write("a.txt", "saved\n")
  editor:edit("a.txt")
  editor:keys("ccunsaved<Esc>")
  editor:turn("Remember me")
  world:script({ text = "Halfway", gate = "never" })
  editor:send("Go on")
  editor:sees("chat", "Halfway")
  editor:type("my draft")
  editor:kill_server()
  editor:holds("notes", "Sculler: The server stopped, and has been restarted.")
  editor:sees("chat", "Finished: Remember me")
  editor:holds("input", "my draft")
  world:script({ calls = { suite.edit("a.txt", "unsaved", "still here") } }, { text = "Back again" })
  editor:keys("<CR>")
  editor:sees("chat", "Back again")
  editor:sees("model", "Remember me")
  editor:holds("a.txt", "still here")
end)

test("a server that keeps dying is not restarted for ever", function(editor)
  editor:turn("Hello")
  for _ = 1, 2 do
    editor:lua("notes = {}")
    editor:kill_server()
    editor:sees("notes", "has been restarted")
  end
  editor:kill_server()
  editor:sees("chat", "keeps stopping")
  editor:sees("status", "offline")
  editor:choose("Try again")
  editor:loses("chat", "keeps stopping")
  editor:turn("Again")
end)

test("a missing binary is explained, and the prompt is kept", function(editor, world)
  editor:lua("require('sculler').setup({ binary = ... })", world.root .. "/sculler")
  editor:command("Sculler send Hello")
  editor:sees("chat", "cargo install")
  editor:holds("input", "Hello")
  assert(vim.uv.fs_symlink(vim.env.SCULLER_BINARY, world.root .. "/sculler"))
  editor:choose("Try again")
  editor:loses("chat", "cargo install")
  editor:send("")
  editor:sees("chat", "❯ Hello\n\nok")
end)

test("a binary that is not a server is explained", function(editor)
  editor:lua("vim.g.sculler = { binary = 'false' }")
  editor:command("Sculler sessions")
  editor:sees("notes", "lsp` exited with code 1")
end)

test("a server of another version says what to update", function(editor, world)
  world:write(
    "../shim.mjs",
    [[
    process.stdin.on("data", (data) => process.stdout.write(String(data).replace('"version":1', '"version":9')));
  ]]
  )
  world:write("../shim", ('#!/bin/sh\nnode "$0.mjs" | "%s" "$@"\n'):format(vim.env.SCULLER_BINARY))
  vim.fn.setfperm(world.root .. "/shim", "rwx------")
  editor:lua("vim.g.sculler = { binary = ... }", world.root .. "/shim")
  editor:command("Sculler")
  editor:sees("chat", "Update")
end)

test("a missing key leads to a login", function(editor, world)
  world:write("../home/.config/sculler/sculler.json", '{"model": "xai/m"}')
  editor:command("Sculler send Hello")
  editor:sees("chat", "There is no key for `xai`")
  editor:sees("chat", "Enter a key")
  -- Once it has a key the provider is called, so from here on it is the scripted one.
  local provider = world:call("GET", "/config").provider.mock
  provider.options.apiKey = nil
  world:configure({ model = "xai/m", provider = { xai = provider } })
  editor:command("Sculler login xai")
  editor:expect_lua(true, "return vim.fn.mode() == 't' and vim.fn.search('key', 'nw') > 0")
  editor:keys("test-key<CR>")
  editor:sees("notes", "The key is saved")
  editor:loses("chat", "Enter a key")
  editor:command("Sculler send Again")
  editor:sees("chat", "\nok")
end)

test("with no model at all, the chat offers a login", function(editor, world)
  world:write("../home/.config/sculler/sculler.json", "{}")
  editor:command("Sculler send Hello")
  editor:choose("Enter a key")
  editor:expect_lua("terminal", "return vim.bo.buftype")
end)

test("mistaken commands and options are named", function(editor)
  editor:lua("require('sculler').setup({ side = 'top', colour = 1, keys = { send = 3 } })")
  editor:command("Sculler frobnicate")
  editor:sees("notes", "no subcommand “frobnicate”")
  editor:command("Sculler revert everything")
  editor:sees("notes", "revert takes hunk, file, all")
  editor:turn("Hello")
  for _, name in ipairs({ "`side`", "`colour`", "`keys.send`" }) do
    editor:sees("notes", name)
  end
  editor:command("Sculler model no/such")
  editor:sees("notes", "There is no provider `no`")
  same(
    { "redo", "rename", "restart", "revert", "review", "rewind" },
    editor:lua("return vim.fn.getcompletion('Sculler re', 'cmdline')")
  )
  same({ "file" }, editor:lua("return vim.fn.getcompletion('Sculler keep f', 'cmdline')"))
  same({ "plan" }, editor:lua("return vim.fn.getcompletion('Sculler agent pl', 'cmdline')"))
end)

test("checkhealth reports the binary, or how to get it", function(editor)
  local function report()
    vim.cmd("silent checkhealth sculler")
    return table.concat(vim.fn.getline(1, "$"), "\n")
  end
  local healthy = editor:lua(report)
  assert(healthy:find("sculler doctor") and not healthy:find("ERROR"), healthy)
  editor:lua("require('sculler').setup({ binary = 'no-such-sculler' })")
  assert(editor:lua(report):find("ERROR.*cargo install"))
end)

suite.finish()
