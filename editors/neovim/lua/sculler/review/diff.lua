-- Diffs in a tab of their own.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local current = require("sculler.current")
local marks = require("sculler.review.marks")
local pending = require("sculler.review.pending")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

---@param name string
---@param content string
---@return integer
local function throwaway(name, content)
  local buf = buffers.scratch(name)
  buffers.overwrite(buf, 0, -1, text.lines(content))
  vim.bo[buf].bufhidden = "wipe"
  vim.keymap.set("n", "q", "<Cmd>tabclose<CR>", { buffer = buf, desc = "Close the diff" })
  return buf
end

---@param buf integer
local function open_tab(buf)
  vim.cmd.tabnew()
  vim.bo.bufhidden = "wipe"
  vim.api.nvim_win_set_buf(0, buf)
end

---The file without its pending hunks, beside the file itself.
---@async
---@param path string
function M.side_by_side(path)
  ---@async
  local function original()
    return current.request("review/original", { path = path }).text
  end
  local left = throwaway("before/" .. vim.fs.basename(path), original())
  local right = buffers.find(path) or vim.fn.bufadd(path)
  vim.bo[right].buflisted = true
  open_tab(right)
  vim.cmd.diffthis()
  local right_window = vim.api.nvim_get_current_win()
  vim.b[left].sculler_original_of, vim.bo[left].filetype = path, vim.bo[right].filetype
  vim.api.nvim_win_call(vim.api.nvim_open_win(left, false, { split = "left" }), vim.cmd.diffthis)

  -- The marks' extra lines would put the two sides out of step.
  local function set_compared(compared)
    if vim.api.nvim_buf_is_valid(right) then
      vim.b[right].sculler_compared = compared
      marks.draw(pending.by_path)
    end
  end
  set_compared(true)
  local follower = vim.api.nvim_create_autocmd("User", {
    pattern = "ScullerChanges",
    callback = function()
      async.run(function()
        local lines = pending.by_path[path] and text.lines(original())
          or vim.api.nvim_buf_get_lines(right, 0, -1, false)
        if vim.api.nvim_buf_is_valid(left) then
          buffers.overwrite(left, 0, -1, lines)
        end
      end)
    end,
  })
  vim.api.nvim_create_autocmd("BufWipeout", {
    buffer = left,
    callback = function()
      vim.api.nvim_del_autocmd(follower)
      set_compared(nil)
    end,
  })
  vim.api.nvim_create_autocmd("WinClosed", {
    pattern = tostring(right_window),
    once = true,
    callback = vim.schedule_wrap(function()
      pcall(vim.api.nvim_buf_delete, left, {})
    end),
  })
end

---What one turn changed, or the whole session.
---@async
---@param position? integer
function M.unified(position)
  local diff = current.request("review/diff", { position = position }).diff
  if diff == "" then
    report.refuse("No file was changed.")
  end
  local buf = throwaway("changes.diff", diff)
  open_tab(buf)
  vim.bo[buf].filetype = "diff"
end

return M
