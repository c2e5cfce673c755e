-- A read-only buffer of rows. Only lines that differ are written, and only those on screen are coloured.
local buffers = require("sculler.editor.buffers")

local namespace = vim.api.nvim_create_namespace("sculler.chat")

---@class sculler.Canvas
---@field buf integer
---@field rows sculler.Row[]
local Canvas = {}
Canvas.__index = Canvas

---@param name string
---@return sculler.Canvas
function Canvas.new(name)
  local self = setmetatable({ buf = buffers.scratch(name), rows = {} }, Canvas)
  vim.bo[self.buf].undolevels, vim.bo[self.buf].modifiable = -1, false
  -- Wrapped lines hang under the text that follows a list's or a row's mark.
  vim.bo[self.buf].formatlistpat = [[\v^\s*(\d+[.)]|[-*+?❯│✓✗●○■]|g\d)\s+]]
  vim.api.nvim_create_autocmd({ "WinScrolled", "BufWinEnter" }, {
    callback = function()
      if not self:exists() then
        return true
      end
      self:colour()
    end,
  })
  return self
end

---@return boolean
function Canvas:exists()
  return vim.api.nvim_buf_is_loaded(self.buf)
end

---Replaces `count` rows after the first `offset`.
---@param offset integer
---@param count integer
---@param rows sculler.Row[]
function Canvas:splice(offset, count, rows)
  local old, shared = self.rows, math.min(count, #rows)
  local head, tail = 0, 0
  while head < shared and old[offset + head + 1].text == rows[head + 1].text do
    head = head + 1
    local before, after = old[offset + head], rows[head]
    after.drawn = before.drawn and after.look ~= nil and after.look == before.look
  end
  while head + tail < shared and old[offset + count - tail].text == rows[#rows - tail].text do
    tail = tail + 1
  end
  if head + tail < math.max(count, #rows) then
    local lines, first, last = {}, offset + head, offset + count - tail
    for index = head + 1, #rows - tail do
      table.insert(lines, rows[index].text)
    end
    vim.api.nvim_buf_clear_namespace(self.buf, namespace, first, last)
    buffers.overwrite(self.buf, first, #old == 0 and -1 or last, lines)
  end
  local following = vim.list_slice(old, offset + count + 1)
  for index = #old, offset + 1, -1 do
    old[index] = nil
  end
  vim.list_extend(vim.list_extend(old, rows), following)
end

---@private
---@param line integer From 0.
---@param row sculler.Row
function Canvas:colour_row(line, row)
  local function mark(column, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(self.buf, namespace, line, column, options)
  end
  row.drawn = true
  vim.api.nvim_buf_clear_namespace(self.buf, namespace, line, line + 1)
  if row.fill then
    mark(0, { line_hl_group = row.fill, priority = 50 })
  end
  if row.hint then
    mark(0, { virt_text = { { " " .. row.hint .. " ", "ScullerMuted" } }, virt_text_pos = "right_align" })
  end
  for index, span in ipairs(row.highlight and row.highlight() or row.spans or {}) do
    mark(span.from, { end_col = span.to, hl_group = span.group, conceal = span.conceal, priority = 100 + index })
  end
end

function Canvas:colour()
  for _, win in ipairs(vim.fn.win_findbuf(self.buf)) do
    local top = vim.fn.line("w0", win)
    for line = top, math.min(top + vim.api.nvim_win_get_height(win), #self.rows) do
      if not self.rows[line].drawn then
        self:colour_row(line - 1, self.rows[line])
      end
    end
  end
end

---@return sculler.Row
function Canvas:row_at_cursor()
  return self.rows[vim.fn.line(".")] or { text = "" }
end

return Canvas
