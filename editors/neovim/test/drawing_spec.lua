package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same = suite.test, suite.same

--- The highlight groups at the first character of `word` in the chat.
local function groups_at(word)
  local buf = vim.api.nvim_win_get_buf(require("sculler.chat.layout").windows.transcript)
  for number, line in ipairs(vim.api.nvim_buf_get_lines(buf, 0, -1, false)) do
    local column = line:find(word, 1, true)
    if column then
      local groups = vim.tbl_map(function(mark)
        return mark.opts.hl_group
      end, vim.inspect_pos(buf, number - 1, column - 1).extmarks)
      return table.concat(groups, " ")
    end
  end
end

test(
  "Markdown and code are coloured, with or without a parser, and an open fence ends with its message",
  function(editor, world)
    world:script({
      text = "Some **bold**.\n\n```lua\nlocal a\n```\n\n```py\nimport os\n```\n\n```../../x\nnever closed",
    })
    editor:send("Show me")
    editor:sees("chat", "never closed")
    editor:idles()
    editor:turn("*next*")
    for word, group in pairs({ bold = "@markup.strong", ["local a"] = "@keyword", import = "pythonInclude" }) do
      editor:expect(group, function()
        local groups = editor:lua(groups_at, word)
        return groups:match(group) or groups
      end)
    end
    same("", editor:lua(groups_at, "Finished"))
  end
)

test("in a long session, streaming writes only the last lines and history loads on request", function(editor, world)
  -- One step with many calls makes many items quickly.
  local calls = {}
  for index = 1, 100 do
    calls[index] = suite.call("glob", { pattern = "none-" .. index })
  end
  for turn = 1, 5 do
    world:script({ calls = calls })
    editor:turn("Turn " .. turn)
  end
  editor:command("Sculler restart")
  editor:sees("chat", "Show earlier messages")
  while editor:text("chat"):find("Show earlier messages") do
    local before = #editor:text("chat")
    editor:press("chat", "Show earlier messages", "<CR>")
    editor:expect(true, function()
      return #editor:text("chat") > before
    end)
  end
  editor:sees("chat", "❯ Turn 1")
  local count = editor:lua(function()
    vim.api.nvim_buf_attach(0, false, {
      on_lines = function(_, _, _, first)
        _G.highest = math.min(_G.highest or first, first)
      end,
    })
    return vim.fn.line("$")
  end)
  editor:turn(("word "):rep(200) .. "end")
  assert(count > 500 and editor:lua("return highest") >= count)
end)

test("the chat follows a reply only while its end is in view", function(editor, world)
  local function shows_end()
    local win = require("sculler.chat.layout").windows.transcript
    return vim.fn.line("w$", win) == vim.fn.line("$", win)
  end
  local long = ("line\n\n"):rep(100)
  world:script({ text = long .. "paused", gate = "go", calls = { suite.bash("true") } }, { text = long .. "over" })
  editor:send("Talk")
  editor:sees("chat", "paused")
  editor:expect_lua(true, shows_end)
  editor:press("chat", "❯ Talk", "")
  editor:expect_lua(false, shows_end)
  world:open("go")
  editor:sees("chat", "over")
  same(1, editor:lua("return vim.fn.line('.')"))
end)

test("a paint that is interrupted is made good by the next", function(editor)
  editor:turn("One")
  editor:lua(function()
    local buffers = require("sculler.editor.buffers")
    local overwrite = buffers.overwrite
    buffers.overwrite = function(...)
      overwrite(...)
      buffers.overwrite = overwrite
      error("Keyboard interrupt")
    end
  end)
  editor:turn("Two")
  editor:holds("chat", "❯ One\n\nFinished: One\n\n❯ Two\n\nFinished: Two")
end)

suite.finish()
