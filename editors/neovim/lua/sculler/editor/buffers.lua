-- Files and the buffers that hold them.
local M = {}

local MAX_BORROWED = 20

---Buffers loaded only so that a language server looks at their files, oldest first.
---@type integer[]
local borrowed = {}

---@param buf integer
---@return boolean
function M.is_file(buf)
  local name = vim.api.nvim_buf_is_loaded(buf) and vim.api.nvim_buf_get_name(buf) or ""
  return name ~= "" and vim.bo[buf].buftype == "" and not name:find("^%a[%w+.-]*://")
end

---@param buf integer
---@return boolean
function M.is_borrowed(buf)
  return vim.list_contains(borrowed, buf) and not vim.bo[buf].buflisted and not vim.bo[buf].modified
end

---@return integer[]
function M.files()
  return vim.tbl_filter(M.is_file, vim.api.nvim_list_bufs())
end

---@param buf integer
---@return string
function M.path(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return vim.uv.fs_realpath(name) or name
end

---@param path string
---@return integer?
function M.find(path)
  path = vim.uv.fs_realpath(path) or path
  return vim.iter(M.files()):find(function(buf)
    return M.path(buf) == path
  end)
end

---Reads the file again if it has changed, unless the buffer has too.
---@param buf integer
function M.refresh(buf)
  if not vim.bo[buf].modified and vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
    vim.cmd.checktime({ tostring(buf), mods = { silent = true, emsg_silent = true } })
  end
end

---The file's buffer, loaded out of sight if need be.
---@param path string
---@return integer?
function M.borrow(path)
  local buf = M.find(path)
  if buf then
    M.refresh(buf)
    return buf
  elseif (vim.uv.fs_stat(path) or {}).type ~= "file" then
    return nil
  end
  if #borrowed == MAX_BORROWED then
    local oldest = borrowed[1]
    if vim.api.nvim_buf_is_loaded(oldest) and M.is_borrowed(oldest) and #vim.fn.win_findbuf(oldest) == 0 then
      vim.api.nvim_buf_delete(oldest, { unload = true })
    end
    table.remove(borrowed, 1)
  end
  buf = vim.fn.bufadd(path)
  table.insert(borrowed, buf)
  -- Another editor's swap file raises an error, but the buffer is loaded all the same.
  pcall(vim.fn.bufload, buf)
  return buf
end

---A window of this tab for ordinary files: the current one, the previous one, or the first.
---@return integer?
function M.window()
  local candidates = { vim.api.nvim_get_current_win(), vim.fn.win_getid(vim.fn.winnr("#")) }
  return vim.iter(vim.list_extend(candidates, vim.api.nvim_tabpage_list_wins(0))):find(function(win)
    local is_split = win ~= 0 and vim.api.nvim_win_get_config(win).relative == ""
    return is_split and vim.bo[vim.api.nvim_win_get_buf(win)].buftype == ""
  end)
end

---The buffer that the user is working on, also while the cursor is in the chat.
---@return integer
function M.active()
  local in_chat = vim.startswith(vim.bo.filetype, "sculler")
  return vim.api.nvim_win_get_buf(in_chat and M.window() or 0)
end

---@param path string
---@param line? integer
function M.show(path, line)
  local buf = M.find(path) or vim.fn.bufadd(path)
  local win = vim.fn.bufwinid(buf)
  if win == -1 then
    win = M.window() or vim.api.nvim_open_win(buf, false, { split = "left", win = -1 })
  end
  vim.api.nvim_set_current_win(win)
  vim.cmd("normal! m'")
  vim.bo[buf].buflisted = true
  vim.api.nvim_win_set_buf(win, buf)
  if line then
    vim.fn.cursor(math.max(line, 1), 1)
    vim.cmd("normal! zv")
  end
end

---@param name string
---@return integer
function M.scratch(name)
  local buf = vim.api.nvim_create_buf(false, true)
  -- A restored session can hold the name already.
  pcall(vim.api.nvim_buf_set_name, buf, ("sculler://%d/%s"):format(buf, name))
  return buf
end

---Changes a buffer that the user cannot.
---@param buf integer
---@param first integer
---@param last integer
---@param lines string[]
function M.overwrite(buf, first, last, lines)
  vim.bo[buf].modifiable = true
  vim.api.nvim_buf_set_lines(buf, first, last, false, lines)
  vim.bo[buf].modifiable = false
end

return M
