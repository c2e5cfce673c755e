-- A subagent's own conversation, live, in a floating window.
local Session = require("sculler.session")
local Transcript = require("sculler.chat.transcript")
local async = require("sculler.async")
local keys = require("sculler.chat.keys")
local layout = require("sculler.chat.layout")
local text = require("sculler.text")

local M = {}

---@async
---@param id string
function M.show(id)
  local session = Session.open(id)
  local transcript = Transcript.new({
    opener = function(item)
      return item.childId and async.bound(M.show, item.childId) or nil
    end,
  })
  local buf = transcript.canvas.buf
  local width, height = math.min(vim.o.columns - 4, 100), math.max(vim.o.lines - 8, 1)
  local win = vim.api.nvim_open_win(buf, true, {
    relative = "editor",
    row = 2,
    col = math.floor((vim.o.columns - width) / 2),
    width = width,
    height = height,
    border = "rounded",
    title = " " .. text.headline(session.session.title or "Subagent", 60) .. " ",
    footer = " " .. (keys.hint("close", "close") or "") .. " ",
    footer_pos = "right",
  })
  layout.style(win)
  vim.bo[buf].bufhidden, vim.bo[buf].filetype = "wipe", "sculler-chat"
  keys.map_rows(transcript.canvas)
  keys.map(buf, "n", "close", function()
    vim.api.nvim_win_close(0, true)
    transcript.session = nil
  end)
  transcript:show(session)
end

return M
