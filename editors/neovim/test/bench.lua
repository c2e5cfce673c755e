-- What the plugin itself costs, with no server: nvim --clean --headless -l editors/neovim/test/bench.lua
local plugin = vim.fs.normalize(vim.fs.abspath(arg[0]) .. "/../..")

local function show(name, runs, measure)
  local times = {}
  for run = 1, runs do
    times[run] = measure(run)
  end
  table.sort(times)
  io.write(("%-52s median %7.2f ms, worst %7.2f ms\n"):format(name, times[math.ceil(runs / 2)], times[runs]))
end

--- Processor time, which other programs disturb less than the clock's.
local function timed(task)
  return function(run)
    local start = os.clock()
    task(run)
    vim.cmd.redraw()
    return (os.clock() - start) * 1000
  end
end

show("Start-up, by --startuptime", 31, function()
  local log = vim.fn.tempname()
  local add = ("lua vim.opt.rtp:prepend(%q)"):format(plugin)
  vim.system({ vim.v.progpath, "--clean", "--headless", "--cmd", add, "--startuptime", log, "+q" }):wait()
  return tonumber(vim.fn.readblob(log):match("([%d.]+) +[%d.]+: sourcing [^\n]*plugin/sculler%.lua"))
end)

vim.opt.rtp:prepend(plugin)
vim.o.columns, vim.o.lines = 160, 60
local reply = "Some **prose** with `code`.\n\n```python\ndef total(items):\n    return sum(items)\n```\n\n- a\n- b\n\n"
local items = {}
for index = 1, 2000 do
  local prompt = { type = "user", id = "u" .. index, position = index, text = "Prompt " .. index, attachments = {} }
  items[index] = index % 2 == 1 and prompt or { type = "text", id = "t" .. index, text = reply:rep(2) }
end
local menu = { current = "", items = {} }
local snapshot = {
  session = { id = "s" },
  seq = 0,
  items = items,
  choices = { agent = menu, model = menu, effort = menu },
  usage = { used = 0, size = 0, cost = 0 },
  todos = {},
  waiting = {},
  asks = {},
  jobs = {},
}
require("sculler.server").request = function()
  return snapshot
end
local Session, Transcript = require("sculler.session"), require("sculler.chat.transcript")
local session = coroutine.wrap(Session.open)("s")
local transcript = Transcript.new({ opener = function() end })
require("sculler.highlights").define()
require("sculler.chat.layout").open(transcript.canvas.buf, vim.api.nvim_create_buf(false, true))

show("Drawing 2,000 messages", 5, function()
  transcript:show(nil)
  return timed(function()
    transcript:show(session)
  end)()
end)

local function stream(name, id, start, piece)
  local function frame(run)
    local event = { type = "delta", id = id, channel = "text", text = (run == 1 and start or "") .. piece }
    Session.receive({ sessionId = "s", seq = session.seq + 1, event = event })
    transcript:paint()
  end
  show(name, 300, timed(frame))
end
stream("A frame of a 30 KB reply after them", "prose", "", reply)
stream("A frame of a 600-line code block, with a parser", "lua", "```lua\n", "local a = f(1)\nprint('a', a)\n")
stream("A frame of a 600-line code block, with a syntax file", "python", "```python\n", "a = f(1)\nprint('a', a)\n")
