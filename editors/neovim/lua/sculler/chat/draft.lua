-- The text being written. It lives in a buffer of its own, so it outlasts the chat's windows and the server.
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local text = require("sculler.text")

local M = {}

---@type integer?
local buf

---@return integer
function M.buffer()
  if not buf or not vim.api.nvim_buf_is_loaded(buf) then
    buf = buffers.scratch("input")
  end
  return buf
end

---@return string
function M.text()
  return table.concat(vim.api.nvim_buf_get_lines(M.buffer(), 0, -1, false), "\n")
end

function M.clear()
  vim.api.nvim_buf_set_lines(M.buffer(), 0, -1, false, {})
  bus.emit("state")
end

---Puts text back, above whatever has been typed since.
---@param content string
function M.restore(content)
  vim.api.nvim_buf_set_lines(M.buffer(), 0, M.text() == "" and -1 or 0, false, text.lines(content))
  for _, win in ipairs(vim.fn.win_findbuf(M.buffer())) do
    vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(M.buffer()), vim.v.maxcol })
  end
  bus.emit("state")
end

return M
