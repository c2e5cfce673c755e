local M = {}

---@param text string
---@return string[]
function M.lines(text)
  return vim.split(text:gsub("\r\n", "\n"):gsub("\n$", ""), "\n", { plain = true })
end

---The first line, with a mark if there is more.
---@param text string
---@param limit? integer In characters.
---@return string
function M.headline(text, limit)
  limit = limit or 200
  text = vim.trim(text)
  local first = vim.fn.strcharpart(text:sub(1, limit * 4):match("^[^\r\n%z]*"), 0, limit)
  return #first < #text and first .. "…" or first
end

---@param number integer
---@param noun string
---@return string
function M.count(number, noun)
  return ("%d %s%s"):format(number, noun, number == 1 and "" or "s")
end

---@param path string
---@return string
function M.short_path(path)
  return vim.fn.fnamemodify(path, ":~:.")
end

return M
