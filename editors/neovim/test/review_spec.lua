package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same, edit = suite.test, suite.same, suite.edit

local function file(first, last)
  return table.concat({ first, "2", "3", "4", "5", "6", "7", "8", "9", last }, "\n")
end

--- Each marked hunk, as its line and what it replaced.
local function marks()
  local buf, namespace, found = vim.fn.bufnr("a.txt"), vim.api.nvim_create_namespace("sculler.review"), {}
  local filter = { details = true, type = "virt_lines" }
  for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buf, namespace, 0, -1, filter)) do
    table.insert(found, mark[2] + 1 .. " " .. vim.trim(mark[4].virt_lines[1][1][1]))
  end
  return found
end

local function make_two_hunks(editor, world)
  world:write("a.txt", file("first", "last") .. "\n")
  editor:edit("a.txt")
  editor:turn("Shout", edit("a.txt", "first", "FIRST"), edit("a.txt", "last", "LAST"))
  editor:expect_lua({ "1 first", "10 last" }, marks)
  editor:command("1wincmd w")
end

test("one hunk is reverted and another kept", function(editor, world)
  make_two_hunks(editor, world)
  editor:sees("panel", "a.txt +2 -2")
  editor:keys("5G<Plug>(sculler-revert)")
  editor:sees("notes", "There is no change here")
  editor:keys("<Plug>(sculler-next)")
  editor:expect_lua(10, "return vim.fn.line('.')")
  editor:keys("<Plug>(sculler-revert)")
  editor:holds("a.txt", file("FIRST", "last"))
  editor:expect_lua({ "1 first" }, marks)
  editor:keys("gg<Plug>(sculler-keep)")
  editor:expect_lua({}, marks)
  editor:holds("panel", "")
  editor:holds("a.txt", file("FIRST", "last"))
end)

test("marks follow typing, and a range reverts each hunk in it", function(editor, world)
  make_two_hunks(editor, world)
  editor:keys("5Gomine<Esc>")
  editor:expect_lua({ "1 first", "11 last" }, marks)
  editor:command("%Sculler revert")
  editor:holds("a.txt", (file("first", "last"):gsub("5", "5\nmine")))
end)

test("a file is kept, and then the rest reverted", function(editor, world)
  make_two_hunks(editor, world)
  editor:turn("Add", suite.call("write", { filePath = "new.txt", content = "new\n" }))
  editor:sees("panel", "new.txt added")
  editor:command("Sculler review")
  editor:expect_lua(3, "return #vim.fn.getqflist()")
  editor:command("Sculler keep file")
  editor:expect_lua({}, marks)
  editor:command("Sculler revert all")
  editor:holds("panel", "")
  same(nil, world:read("new.txt"))
  editor:holds("a.txt", file("FIRST", "LAST"))
end)

test("the side-by-side diff follows the review", function(editor, world)
  make_two_hunks(editor, world)
  local function left()
    return vim.wo[vim.fn.win_getid(1)].diff and table.concat(vim.fn.getbufline(vim.fn.winbufnr(1), 1, "$"), "\n")
  end
  editor:command("Sculler diff")
  editor:expect_lua(file("first", "last"), left)
  editor:keys("gg<Plug>(sculler-keep)")
  editor:expect_lua(file("FIRST", "last"), left)
  editor:command("quit")
  editor:expect_lua(1, "return vim.fn.tabpagenr('$')")
  editor:expect_lua({ "10 last" }, marks)
  same(false, editor:lua("return vim.wo.diff"))
end)

test("undo takes back the turn but not the typing, and redo restores it", function(editor, world)
  make_two_hunks(editor, world)
  editor:keys("5GA mine<Esc>")
  editor:command("Sculler undo")
  editor:holds("a.txt", (file("first", "last"):gsub("5", "5 mine")))
  editor:loses("chat", "Finished: Shout")
  editor:holds("input", "Shout")
  editor:command("Sculler redo")
  editor:holds("a.txt", (file("FIRST", "LAST"):gsub("5", "5 mine")))
  editor:sees("chat", "Finished: Shout")
  editor:holds("input", "")
end)

test("any prompt can be shown, forked from and rewound to", function(editor, world)
  make_two_hunks(editor, world)
  editor:turn("Second", edit("a.txt", "5", "five"))
  editor:turn("Third")
  editor:press("chat", "❯ Second", "<CR>")
  editor:pick("Show what this turn changed")
  editor:sees("changes.diff", "+five")
  editor:keys("q")
  editor:command("Sculler rewind")
  editor:pick("Second")
  editor:pick("Rewind the files and the conversation")
  editor:holds("a.txt", file("FIRST", "LAST"))
  editor:loses("chat", "Third")
  editor:sees("chat", "Finished: Shout")
  editor:press("chat", "❯ Shout", "<CR>")
  editor:pick("Fork")
  editor:loses("chat", "Shout")
  editor:holds("input", "Shout\nSecond")
end)

suite.finish()
