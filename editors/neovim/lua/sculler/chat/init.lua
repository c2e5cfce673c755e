-- Puts the chat together, and keeps it showing the current session.
local Canvas = require("sculler.chat.canvas")
local Transcript = require("sculler.chat.transcript")
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local current = require("sculler.current")
local draft = require("sculler.chat.draft")
local footer = require("sculler.chat.footer")
local history = require("sculler.history")
local input = require("sculler.chat.input")
local keys = require("sculler.chat.keys")
local layout = require("sculler.chat.layout")
local panel = require("sculler.chat.panel")
local prompt = require("sculler.prompt")
local status = require("sculler.status")
local subagent = require("sculler.chat.subagent")
local text = require("sculler.text")

local M = {}

---@type sculler.Transcript, sculler.Canvas
local transcript, panel_canvas

---@param item sculler.Item
---@return sculler.Action?
local function opener(item)
  if item.type == "user" then
    return async.bound(history.offer, item)
  elseif item.childId then
    return async.bound(subagent.show, item.childId)
  end
  return item.path and async.bound(buffers.show, item.path, item.line) or nil
end

---Acts on the rows as they are drawn, so that a key never answers an ask that the user has not seen.
---@async
---@param number integer
local function choose(number)
  local choice = vim.iter(transcript.canvas.rows):rfind(function(row)
    return row.number == number
  end)
  if choice then
    choice.open()
  end
end

---@async
function M.compose()
  M.show()
  vim.api.nvim_set_current_win(layout.windows.input)
  vim.api.nvim_win_set_cursor(0, { vim.fn.line("$"), 0 })
  vim.cmd.startinsert({ bang = true })
  current.get()
end

---@param buf integer
---@param filetype string
local function adopt(buf, filetype)
  keys.map(buf, "n", "cancel", prompt.cancel)
  keys.map(buf, "n", "close", layout.close)
  keys.map(buf, "n", "help", async.bound(vim.cmd.help, "sculler-keys"))
  keys.map_choices(buf, choose)
  -- Last, so that the user's FileType autocommands have the final word.
  vim.bo[buf].filetype = filetype
end

---@param canvas sculler.Canvas
---@param filetype string
local function adopt_canvas(canvas, filetype)
  keys.map_rows(canvas)
  keys.map(canvas.buf, "n", "compose", M.compose)
  adopt(canvas.buf, filetype)
end

---Makes the buffers, or those that the user has deleted.
local function build()
  if not transcript or not transcript.canvas:exists() then
    transcript = Transcript.new({ opener = opener, footer = footer.rows })
    transcript:show(current.session)
    adopt_canvas(transcript.canvas, "sculler-chat")
  end
  if not panel_canvas or not panel_canvas:exists() then
    panel_canvas = Canvas.new("panel")
    adopt_canvas(panel_canvas, "sculler-panel")
  end
  if vim.bo[draft.buffer()].filetype == "" then
    input.attach(draft.buffer(), function()
      transcript:scroll_to_end()
    end)
    adopt(draft.buffer(), "sculler-input")
  end
end

---@param content string
---@param group string
---@return string
local function bar_text(content, group)
  return ("%%#Sculler%s#%s%%*"):format(group, (content:gsub("%c", " "):gsub("%%", "%%%%")))
end

local function draw_bars()
  local session, activity = current.session, status.activity()
  local title = text.headline(session and session.session.title or "Sculler")
  local state = activity and bar_text(activity .. " ", activity == "working" and "Running" or "Ask") or ""
  vim.wo[layout.windows.transcript][0].winbar = (" %%<%s %%=%s"):format(bar_text(title, "Title"), state)
  vim.wo[layout.windows.input][0].winbar = (" %%<%s %%=%s "):format(
    bar_text(table.concat(status.choices(), " · "), "Tool"),
    bar_text(table.concat(status.usage(), " · "), "Muted")
  )
end

local function draw()
  if not layout.is_visible() or not vim.api.nvim_win_is_valid(layout.windows.input) then
    return
  end
  build()
  draw_bars()
  input.draw_placeholder()
  panel_canvas:splice(0, #panel_canvas.rows, panel.rows(current.session))
  layout.fit(panel_canvas)
  panel_canvas:colour()
  transcript:paint()
end

---Opens the chat, and leaves the cursor where it is.
function M.show()
  build()
  layout.open(transcript.canvas.buf, draft.buffer())
  draw()
  transcript:scroll_to_end()
end

---@async
function M.toggle()
  if layout.is_visible() then
    return layout.close()
  end
  M.compose()
end

---Puts the cursor on the first choice of the open ask.
function M.focus_ask()
  M.show()
  vim.api.nvim_set_current_win(layout.windows.transcript)
  for line, row in vim.iter(transcript.canvas.rows):enumerate() do
    if row.number == 1 then
      vim.fn.cursor(line, 1)
    end
  end
end

---@param group integer
function M.track(group)
  local draw_soon = async.throttled(10, draw)
  bus.on("state", draw_soon)
  bus.on("switched", function()
    if transcript then
      transcript:show(current.session)
    end
  end)
  local rearranged = { "TabEnter", "VimResized", "WinNew", "WinClosed", "CmdwinLeave" }
  vim.api.nvim_create_autocmd(rearranged, { group = group, callback = draw_soon })
  layout.track(group)
end

return M
