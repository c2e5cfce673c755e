-- A second Neovim with the plugin, driven by keys.
local World = require("support.world")

local Editor = {}
Editor.__index = Editor

local PATIENCE_MS = tonumber(vim.env.PATIENCE_MS) or 60000

-- Notifications and pickers go through the hooks that UI plugins use, so that a test can read and answer them.
local INIT = [[
  vim.o.columns, vim.o.lines, vim.o.swapfile, vim.o.cmdheight = 160, 60, false, 5
  _G.notes = {}
  vim.notify = function(message, level)
    table.insert(notes, (level == vim.log.levels.ERROR and "FAULT " or "") .. message)
  end
  vim.ui.select = function(items, options, done)
    _G.picker = { labels = vim.tbl_map(options.format_item, items), items = items, done = done }
  end
  vim.ui.input = function(_, done)
    _G.reply = done
  end
]]

function Editor.start(world, options)
  options = options or {}
  local command = { vim.v.progpath, "--clean", "--embed", "--headless", "-n" }
  if not options.uninstalled then
    vim.list_extend(command, { "--cmd", ("lua vim.opt.rtp:prepend(%q)"):format(World.plugin) })
  end
  local channel = vim.fn.jobstart(command, { rpc = true, cwd = world.workspace, env = world.env, clear_env = true })
  local self = setmetatable({ channel = channel, world = world }, Editor)
  self:lua(INIT)
  self:lua("vim.g.sculler = ...", { binary = vim.env.SCULLER_BINARY })
  return self
end

--- Runs source text, or a function that has no upvalues, in the editor.
function Editor:lua(code, ...)
  -- A request would wait for ever at a hit-enter prompt.
  if vim.rpcrequest(self.channel, "nvim_get_mode").mode:find("^r") then
    self:keys("<CR>")
  end
  local result
  if type(code) == "function" then
    local source = "return loadstring(vim.base64.decode((...)))(select(2, ...))"
    result = vim.rpcrequest(self.channel, "nvim_exec_lua", source, { vim.base64.encode(string.dump(code)), ... })
  else
    result = vim.rpcrequest(self.channel, "nvim_exec_lua", code, { ... })
  end
  if result ~= vim.NIL then
    return result
  end
end

function Editor:keys(keys)
  vim.rpcrequest(self.channel, "nvim_input", keys)
end

function Editor:command(line)
  self:keys("<C-\\><C-n>:" .. line:gsub("<", "<lt>") .. "<CR>")
end

--- Waits until `read` returns a value that is deeply equal to `expected`.
function Editor.expect(_, expected, read)
  local actual
  local deadline = vim.uv.hrtime() + PATIENCE_MS * 1e6
  repeat
    actual = read()
    if vim.deep_equal(actual, expected) then
      return
    end
    vim.wait(15)
  until vim.uv.hrtime() > deadline
  error(("expected %s, but it is %s"):format(vim.inspect(expected), vim.inspect(actual)), 2)
end

function Editor:expect_lua(expected, code, ...)
  local arguments = { ... }
  self:expect(expected, function()
    return self:lua(code, unpack(arguments))
  end)
end

--- The text of "chat", "panel" or "input" if it is on screen, of "notes", "status" or "model", or of a file's buffer.
function Editor:text(part)
  if part == "model" then
    return self.world:last_request()
  end
  return self:lua(function(name)
    if name == "notes" then
      return table.concat(_G.notes, "\n")
    elseif name == "status" then
      return require("sculler").statusline()
    end
    local buf = name:find("%.") and vim.fn.bufnr(name) or -1
    for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
      local shown = vim.api.nvim_win_get_buf(win)
      buf = vim.bo[shown].filetype == "sculler-" .. name and shown or buf
    end
    return buf == -1 and "" or table.concat(vim.api.nvim_buf_get_lines(buf, 0, -1, false), "\n")
  end, part)
end

function Editor:sees(part, wanted)
  self:expect(wanted, function()
    local text = self:text(part)
    return text:find(wanted, 1, true) and wanted or text
  end)
end

function Editor:loses(part, unwanted)
  self:expect("no " .. unwanted, function()
    local text = self:text(part)
    return text:find(unwanted, 1, true) and text or "no " .. unwanted
  end)
end

function Editor:holds(part, text)
  self:expect(text, function()
    return self:text(part)
  end)
end

function Editor:type(text)
  self:command("Sculler open")
  self:expect_lua("i", "return vim.fn.mode()")
  self:keys((text:gsub("<", "<lt>")))
end

function Editor:send(text, key)
  self:type(text)
  self:keys(key or "<CR>")
end

function Editor:idles()
  self:expect_lua(false, "return require('sculler.current').session.busy")
end

--- Sends a prompt, and waits until the model has made the calls and ended its turn.
function Editor:turn(text, ...)
  for _, call in ipairs({ ... }) do
    self.world:script({ calls = { call } })
  end
  self.world:script({ text = "Finished: " .. text })
  self:send(text)
  self:sees("chat", "Finished: " .. text)
  self:idles()
end

--- Presses a key on the last line of the chat or the panel that contains the text.
function Editor:press(part, text, key)
  self:sees(part, text)
  self:keys("<C-\\><C-n>")
  self:lua(function(filetype, wanted)
    local win = vim.iter(vim.api.nvim_tabpage_list_wins(0)):rfind(function(each)
      return vim.bo[vim.api.nvim_win_get_buf(each)].filetype == filetype
    end)
    vim.api.nvim_set_current_win(win)
    for number, line in ipairs(vim.fn.getline(1, "$")) do
      if line:find(wanted, 1, true) then
        vim.fn.cursor(number, 1)
      end
    end
  end, "sculler-" .. part, text)
  self:keys(key)
end

function Editor:choose(label)
  self:sees("chat", label)
  local key = self:text("chat"):match("(g%d) [^\n]-" .. vim.pesc(label))
  self:type("")
  self:keys("<Esc>" .. key)
end

function Editor:pick(wanted)
  self:expect_lua(true, function(text)
    local picker = _G.picker
    for index, label in ipairs(picker and picker.labels or {}) do
      if label:find(text, 1, true) then
        _G.picker = nil
        picker.done(picker.items[index], index)
        return true
      end
    end
    return picker and picker.labels
  end, wanted)
end

function Editor:reply(text)
  self:expect_lua(true, "return reply ~= nil")
  self:lua("local done = reply; reply = nil; done(...)", text)
end

--- Opens a file in the window beside the chat.
function Editor:edit(name)
  self:command("1wincmd w | edit " .. name)
  self:expect_lua(name, "return vim.fn.expand('%:.')")
end

--- Waits for the model's title first, so that this one is the last.
function Editor:rename(title)
  self:expect_lua("Scripted session", "return require('sculler.current').session.session.title")
  self:command("Sculler rename " .. title)
  self:expect_lua(title, "return require('sculler.current').session.session.title")
end

function Editor:kill_server()
  self:lua(function()
    for _, pid in ipairs(vim.api.nvim_get_proc_children(vim.fn.getpid())) do
      vim.uv.kill(pid, "sigkill")
    end
  end)
end

function Editor:stop()
  pcall(self.command, self, "qall!")
  if vim.fn.jobwait({ self.channel }, 10000)[1] == -1 then
    vim.fn.jobstop(self.channel)
  end
end

return Editor
