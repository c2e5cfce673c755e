package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same, call, edit = suite.test, suite.same, suite.call, suite.edit

test("an edit to an unsaved buffer keeps the typing, and is one undo step", function(editor, world)
  world:write("a.txt", "🌍 cat\nmiddle\n🌍 cat\n")
  editor:edit("a.txt")
  editor:keys("jA typed 🎉<Esc>")
  local replace_all =
    call("edit", { filePath = "a.txt", oldString = "cat", newString = "dög\nmore", replaceAll = true })
  editor:turn("Rename", replace_all)
  editor:holds("a.txt", "🌍 dög\nmore\nmiddle typed 🎉\n🌍 dög\nmore")
  editor:command("1wincmd w | undo")
  editor:holds("a.txt", "🌍 cat\nmiddle typed 🎉\n🌍 cat")
end)

test("an edit that comes during Insert mode is a step of its own", function(editor, world)
  world:write("a.txt", "one\ntwo\n")
  editor:edit("a.txt")
  world:script({ text = "Editing", gate = "typing", calls = { edit("a.txt", "two", "2") } })
  editor:command("Sculler send Change it")
  editor:sees("chat", "Editing")
  editor:keys("A before")
  editor:holds("a.txt", "one before\ntwo")
  world:open("typing")
  editor:holds("a.txt", "one before\n2")
  editor:keys(" after<Esc>u")
  editor:holds("a.txt", "one before\n2")
  editor:keys("u")
  editor:holds("a.txt", "one before\ntwo")
end)

test("a command sees the agent's edits, with the ends of lines and of the file kept", function(editor, world)
  local cases = {
    { "a\nb\n", "b\n", "b\nc\n", "a\nb\nc\n" },
    { "a\nb\n", "b\n", "", "a\n" },
    { "a\nb", "b", "c", "a\nc" },
    { "a\nb", "b", "b\n", "a\nb\n" },
    { "a\r\nb\r\n", "b", "b\nc", "a\r\nb\r\nc\r\n" },
    { "a\n", "a\n", "", "" },
  }
  editor:command("autocmd User ScullerEdit let g:edits = get(g:, 'edits') + 1")
  for index, case in ipairs(cases) do
    local name = index .. ".txt"
    world:write(name, case[1])
    editor:edit(name)
    editor:turn("Case " .. index, edit(name, case[2], case[3]), suite.bash(("cp %s %s.seen"):format(name, name)))
    same(case[4], world:read(name .. ".seen"))
    same(index, editor:lua("return vim.g.edits"))
  end
end)

test("a buffer follows what a command writes", function(editor, world)
  world:write("a.txt", "old\n")
  editor:edit("a.txt")
  editor:turn("Write", suite.bash("echo from the shell > a.txt"))
  editor:holds("a.txt", "from the shell")
  editor:turn("Edit", edit("a.txt", "the shell", "both"))
  editor:holds("a.txt", "from both")
end)

test("the server's copy of a buffer stays exact through any typing", function(editor, world)
  world:write("a.txt", "one\ntwo é\nthree\n")
  editor:edit("a.txt")
  editor:turn("Start")
  editor:edit("a.txt")
  local moves =
    { "dd", "Gdd", "ggdG", "J", "yyp", "u", "<C-r>", "Gonew 🌍<Esc>", "ggOtop<Esc>", "ix<CR>y<Esc>", "j", "ggVG>" }
  math.randomseed(7)
  for round = 1, 12 do
    for _ = 1, 6 do
      editor:keys(moves[math.random(#moves)])
      editor:text("a.txt")
    end
    editor:keys(("Goend %d<Esc>"):format(round))
    editor:sees("a.txt", "end " .. round)
    local numbered = {}
    for number, line in ipairs(vim.split(editor:text("a.txt"), "\n")) do
      numbered[number] = number .. ": " .. line
    end
    editor:turn("Round " .. round, call("read", { filePath = "a.txt", limit = 1000 + round }))
    local result = table.remove(table.remove(world:call("GET", "/requests")).messages).content
    same(numbered, vim.iter(result:gmatch("%f[^\n%z]%d+: [^\n]*")):totable())
    editor:command("1wincmd w")
  end
end)

test("an inline edit needs no chat", function(editor, world)
  world:write("a.txt", "one\ntwo\nthree\n")
  editor:edit("a.txt")
  world:script({ when = "shout it", calls = { edit("a.txt", "two", "TWO") } }, { text = "Shouted." })
  editor:keys("jV<Plug>(sculler-edit)")
  editor:reply("shout it")
  editor:holds("a.txt", "one\nTWO\nthree")
  editor:sees("notes", "Shouted.")
  same(1, editor:lua("return vim.fn.winnr('$')"))
  same(
    {},
    editor:lua("return vim.api.nvim_buf_get_extmarks(0, vim.api.nvim_create_namespace('sculler.inline'), 0, -1, {})")
  )
end)

test("new, renamed and linked files are edited in their buffers", function(editor, world)
  world:write("real/a.txt", "linked\n")
  assert(vim.uv.fs_symlink("real/a.txt", world:path("link.txt")))
  editor:edit("link.txt")
  editor:keys("A text<Esc>")
  editor:turn("Link", edit("real/a.txt", "linked text", "through a link"))
  editor:holds("link.txt", "through a link")
  editor:sees("panel", "a.txt")
  editor:command("1wincmd w | Sculler revert")
  editor:holds("link.txt", "linked text")
  editor:edit("new.txt")
  editor:keys("inever saved<Esc>")
  editor:turn("New", edit("new.txt", "never", "not"))
  editor:holds("new.txt", "not saved")
  editor:command("1wincmd w | saveas moved.txt")
  editor:keys("A yet<Esc>")
  editor:turn("Moved", edit("moved.txt", "saved yet", "lost"))
  editor:holds("moved.txt", "not lost")
end)

test("an edit made against older text, or to a buffer that is not modifiable, is refused", function(editor, world)
  world:write("a.txt", "one\n")
  editor:edit("a.txt")
  editor:turn("Connect")
  local function refusals()
    local uri, top = vim.uri_from_bufnr(1), { line = 0, character = 0 }
    local function apply()
      local _, version = require("sculler.editor.documents").find(uri)
      local edits = { { range = { start = top, ["end"] = top }, newText = "lost " } }
      local change = { textDocument = { uri = uri, version = version }, edits = edits }
      return require("sculler.editor.edits").apply({ edit = { documentChanges = { change } } }).failureReason
    end
    -- The server has not heard of this typing yet.
    vim.api.nvim_buf_set_lines(1, 0, -1, true, { "typed" })
    local stale = apply()
    vim.bo[1].modifiable = false
    return { stale, apply() }
  end
  same({ "The buffer has changed.", "The buffer is not modifiable." }, editor:lua(refusals))
  same("typed", editor:text("a.txt"))
end)

suite.finish()
