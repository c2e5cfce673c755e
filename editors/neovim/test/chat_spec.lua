package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same, call, bash = suite.test, suite.same, suite.call, suite.bash

test("a reply streams in, with its reasoning folded and the cost in the status line", function(editor, world)
  same("", editor:text("status"))
  world:script({ reasoning = "Let me see.\nA second thought.", text = "Here is **half**", gate = "rest" })
  editor:send("Hello 🌍<there>")
  editor:sees("chat", "❯ Hello 🌍<there>")
  editor:sees("chat", "Here is **half**")
  editor:sees("status", "working")
  editor:holds("input", "")
  editor:loses("chat", "A second thought.")
  editor:press("chat", "Thinking", "<Tab>")
  editor:sees("chat", "A second thought.")
  world:open("rest")
  editor:loses("chat", "Working")
  editor:sees("status", "/200k · $0.0")
  editor:sees("model", "Hello 🌍<there>")
end)

test("sending during a turn steers it", function(editor, world)
  world:script({ text = "Looking", gate = "go", calls = { bash("true") } }, { text = "Steered", when = "use tabs" })
  editor:send("Start")
  editor:sees("chat", "Looking")
  editor:send("use tabs")
  editor:sees("panel", "steer use tabs")
  world:open("go")
  editor:sees("chat", "Steered")
  editor:holds("panel", "")
  same(2, #world:call("GET", "/requests"))
end)

test("queued input is shown, gets its own turn, and can be withdrawn into the draft", function(editor, world)
  world:script({ text = "Looking", gate = "go" }, { text = "Second turn", when = "then this" })
  editor:send("Start")
  editor:sees("chat", "Looking")
  editor:send("then this", "<C-q>")
  editor:send("never mind", "<C-q>")
  editor:sees("panel", "queued then this")
  editor:press("panel", "queued never mind", "x")
  editor:holds("input", "never mind")
  editor:loses("panel", "never mind")
  world:open("go")
  editor:sees("chat", "Second turn")
  editor:idles()
  editor:loses("model", "never mind")
end)

test("CTRL-G stops a turn", function(editor, world)
  world:script({ text = "Looking", gate = "never" })
  editor:send("Start")
  editor:sees("chat", "Looking")
  editor:keys("<C-g>")
  editor:idles()
  editor:turn("Again")
end)

test("a command's output is live, and folds to its last lines", function(editor, world)
  local script = "seq 101 120; printf '\\033[31mred\\033[0m\\n'; until [ -e go ]; do sleep 0.05; done"
  world:write("slow.sh", script)
  world:script({ calls = { bash("sh slow.sh"), bash("true") } })
  editor:send("Run it")
  editor:sees("chat", "● $ sh slow.sh")
  editor:sees("chat", "│ 120\n  │ red")
  editor:loses("chat", "│ 101")
  editor:sees("chat", "red\n\n○ $ true")
  world:write("go", "")
  editor:press("chat", "✓ $ sh slow.sh", "<Tab>")
  editor:sees("chat", "│ 101")
end)

test("the todo list is shown", function(editor)
  local todos = {
    { content = "Read it", status = "completed", priority = "high" },
    { content = "Fix it", status = "in_progress", priority = "high" },
  }
  editor:turn("Plan", call("todowrite", { todos = todos }))
  editor:holds("panel", "▾ Todo 1/2\n  ✓ Read it\n  ● Fix it")
end)

test("subagents are a live tree, and each can be read and stopped", function(editor, world)
  local function task(name)
    return call("task", { description = name, prompt = "Search for " .. name, subagent_type = "explore" })
  end
  world:script(
    { calls = { task("alpha"), task("beta") } },
    { when = "Search for alpha", text = "Alpha so far", gate = "never" },
    { when = "Search for beta", text = "Beta so far", gate = "beta" },
    { when = "Beta so far", text = "Both are back" }
  )
  editor:send("Delegate")
  editor:sees("panel", "2 running")
  editor:press("panel", "● explore alpha", "<CR>")
  editor:sees("chat", "Alpha so far")
  editor:keys("q")
  editor:press("panel", "● explore alpha", "x")
  editor:sees("panel", "■ explore alpha")
  editor:sees("panel", "● explore beta")
  world:open("beta")
  editor:sees("chat", "Both are back")
end)

test("commands, files and agents complete as they are typed", function(editor, world)
  world:write("src/parser.rs", "fn parse() {}\n")
  editor:turn("Warm up")
  for typed, completed in pairs({
    ["/compa"] = "/compact",
    ["é @src/pa"] = "é @src/parser.rs",
    ["@explo"] = "@explore",
  }) do
    editor:type(typed)
    editor:expect_lua(completed:match("%S+$"), "return vim.tbl_get(vim.fn.complete_info(), 'items', 1, 'word')")
    -- The menu has to outlast a repaint.
    editor:lua("require('sculler.chat').show()")
    editor:expect_lua(1, "return vim.fn.pumvisible()")
    editor:keys("<Tab><CR>")
    editor:holds("input", completed)
    editor:keys("<Esc>dd")
  end
end)

test("a selection, diagnostics and an image go with the prompt", function(editor, world)
  local dot = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
  world:write("a dot.png", vim.base64.decode(dot))
  world:write("a.txt", "outside\nsaved\n")
  world:write("b.txt", "unwanted\n")
  editor:edit("a.txt")
  editor:keys("jccunsaved words<Esc>V<Plug>(sculler-attach)")
  editor:sees("panel", "+ a.txt:2-2")
  editor:lua(
    "vim.diagnostic.set(vim.api.nvim_create_namespace('x'), 0, { { lnum = 1, col = 0, message = 'bad word' } })"
  )
  editor:command("Sculler diagnostics")
  editor:command("Sculler attach a\\ dot.png")
  editor:command("Sculler attach b.txt")
  editor:command("Sculler attach nothing.png")
  editor:sees("notes", "There is no file nothing.png")
  editor:press("panel", "b.txt", "x")
  editor:loses("panel", "b.txt")
  editor:turn("Look")
  editor:sees("model", "unsaved words")
  editor:sees("model", "a.txt:2:1: error: bad word")
  editor:sees("model", "data:image/png;base64,")
  editor:loses("model", "unwanted")
  editor:holds("panel", "")
end)

test("pickers change the agent and the model, and reopen a session", function(editor, world)
  editor:turn("First session")
  editor:command("Sculler rename The first")
  editor:command("Sculler agent")
  editor:pick("plan")
  editor:sees("status", "plan · mock/m")
  editor:command("Sculler model")
  editor:pick("mock/other")
  editor:sees("status", "plan · mock/other")
  editor:turn("With the other")
  same("other", table.remove(world:call("GET", "/requests")).model)
  editor:command("Sculler new")
  editor:loses("chat", "First session")
  editor:command("Sculler sessions")
  editor:pick("The first")
  editor:sees("chat", "Finished: With the other")
  editor:command("Sculler delete")
  editor:pick("Delete it")
  editor:loses("chat", "First session")
end)

test("User autocommands follow a turn", function(editor)
  editor:lua(function()
    _G.fired = {}
    vim.api.nvim_create_autocmd("User", {
      pattern = { "ScullerSession", "ScullerBusy", "ScullerTurnEnded" },
      callback = function(event)
        table.insert(_G.fired, event.data.outcome or event.match)
      end,
    })
  end)
  editor:turn("Hello")
  editor:expect_lua({ "ScullerSession", "ScullerBusy", "done" }, "return fired")
end)

test("the chat closes as one, and survives the loss of its buffers", function(editor)
  editor:turn("Hello")
  editor:type("half a thought")
  editor:command("quit")
  editor:expect_lua(1, "return vim.fn.winnr('$')")
  editor:command("Sculler")
  editor:holds("input", "half a thought")
  editor:command("1wincmd w | %bwipeout!")
  editor:expect_lua(1, "return vim.fn.winnr('$')")
  editor:turn("Again")
  editor:sees("chat", "Finished: Hello")
end)

suite.finish()
