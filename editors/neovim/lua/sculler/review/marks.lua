-- Draws pending hunks in their files' buffers.
local buffers = require("sculler.editor.buffers")

local M = {}

local namespace = vim.api.nvim_create_namespace("sculler.review")

local MAX_REMOVED_LINES = 200

---The lines that stand for a hunk, from 1. A removal has the line after it, or else the last.
---@param hunk sculler.Hunk
---@param buf integer
---@return integer first
---@return integer last
function M.lines_of(hunk, buf)
  local count = vim.api.nvim_buf_line_count(buf)
  return math.min(hunk.start + 1, count), math.min(hunk.start + math.max(hunk.count, 1), count)
end

---@param hunk sculler.Hunk
---@param buf integer
---@return [string, string][][]
local function removed_lines(hunk, buf)
  local padding, tab, lines = (" "):rep(vim.o.columns), (" "):rep(vim.bo[buf].tabstop), {}
  for index = 1, math.min(#hunk.removed, MAX_REMOVED_LINES) do
    lines[index] = { { hunk.removed[index]:gsub("[\r\n]+$", ""):gsub("\t", tab) .. padding, "ScullerRemovedLine" } }
  end
  if #hunk.removed > #lines then
    table.insert(lines, { { ("… %d more in :Sculler diff"):format(#hunk.removed - #lines), "ScullerMuted" } })
  end
  return lines
end

---Lines above the first are drawn only in a window that is scrolled up to them.
---@param buf integer
---@param count integer
local function reveal_top(buf, count)
  for _, win in ipairs(vim.fn.win_findbuf(buf)) do
    vim.api.nvim_win_call(win, function()
      if vim.fn.line("w0") == 1 then
        vim.fn.winrestview({ topfill = count })
      end
    end)
  end
end

---@param buf integer
---@param hunk sculler.Hunk
local function draw_hunk(buf, hunk)
  local first, last = M.lines_of(hunk, buf)
  local removed = removed_lines(hunk, buf)
  vim.api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    virt_lines = removed,
    virt_lines_above = hunk.start < first,
    virt_text = { { "  :Sculler keep · revert", "ScullerMuted" } },
    hl_mode = "combine",
  })
  local adds = hunk.count > 0
  vim.api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, {
    end_row = last - 1,
    sign_text = adds and "▎" or "-",
    sign_hl_group = adds and "ScullerAdded" or "ScullerRemoved",
    priority = 9,
  })
  if adds then
    -- Under the syntax colours, which a line highlight would cover.
    local tint = { end_row = last, hl_group = "ScullerAddedLine", hl_eol = true, priority = 40, strict = false }
    vim.api.nvim_buf_set_extmark(buf, namespace, first - 1, 0, tint)
  end
  if hunk.start == 0 then
    reveal_top(buf, #removed)
  end
end

---@param files table<string, sculler.PendingFile> By path.
function M.draw(files)
  for _, buf in ipairs(buffers.files()) do
    vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
    local file = not vim.b[buf].sculler_compared and files[buffers.path(buf)]
    for _, hunk in ipairs(file and file.hunks or {}) do
      draw_hunk(buf, hunk)
    end
  end
end

return M
