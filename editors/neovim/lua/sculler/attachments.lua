-- What goes along with the next prompt.
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local diagnostics = require("sculler.editor.diagnostics")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

local MAX_IMAGE_MIB = 32
local IMAGE_TYPES = { png = "png", jpg = "jpeg", jpeg = "jpeg", gif = "gif", webp = "webp" }

---@alias sculler.Attached { label: string, attachment: sculler.Attachment }

---@type sculler.Attached[]
M.list = {}

---@param entry sculler.Attached
function M.remove(entry)
  M.list = vim.tbl_filter(function(other)
    return not vim.deep_equal(other, entry)
  end, M.list)
  bus.emit("state")
end

---@param entry sculler.Attached
function M.add(entry)
  M.remove(entry)
  table.insert(M.list, entry)
end

---@return sculler.Attached[]
function M.take()
  local taken = M.list
  M.list = {}
  bus.emit("state")
  return taken
end

---@param buf integer
---@return string
local function name_of(buf)
  local name = vim.api.nvim_buf_get_name(buf)
  return name == "" and "[No Name]" or text.short_path(name)
end

---@param buf integer
---@param range? sculler.Range
function M.add_buffer(buf, range)
  local label = name_of(buf) .. (range and (":%d-%d"):format(range.first, range.last) or "")
  if buffers.is_file(buf) then
    local path, lines = vim.api.nvim_buf_get_name(buf), range or {}
    return M.add({
      label = label,
      attachment = { type = "file", path = path, firstLine = lines.first, lastLine = lines.last },
    })
  end
  local lines = vim.api.nvim_buf_get_lines(buf, range and range.first - 1 or 0, range and range.last or -1, false)
  M.add({ label = label, attachment = { type = "text", name = label, text = table.concat(lines, "\n") } })
end

---@param name string
function M.add_path(name)
  local path = vim.fs.abspath(name)
  local label, stat = text.short_path(path), vim.uv.fs_stat(path)
  local image_type = IMAGE_TYPES[vim.fn.fnamemodify(path, ":e"):lower()]
  if not stat then
    return report.refuse(("There is no file %s."):format(label))
  elseif not image_type or stat.type ~= "file" then
    return M.add({ label = label, attachment = { type = "file", path = path } })
  elseif stat.size > MAX_IMAGE_MIB * 1024 * 1024 then
    return report.refuse(("%s is larger than %d MiB."):format(label, MAX_IMAGE_MIB))
  end
  local file, problem = io.open(path, "rb")
  if not file then
    return report.refuse(tostring(problem))
  end
  local data = vim.base64.encode(file:read("*a"))
  file:close()
  M.add({ label = label, attachment = { type = "image", mime = "image/" .. image_type, data = data } })
end

---@param buf integer
---@param range? sculler.Range
function M.add_diagnostics(buf, range)
  local name, lines = name_of(buf), {}
  for _, found in ipairs(vim.diagnostic.get(buf)) do
    if not range or found.lnum < range.last and found.end_lnum + 1 >= range.first then
      local severity = diagnostics.SEVERITIES[found.severity]
      table.insert(lines, ("%s:%d:%d: %s: %s"):format(name, found.lnum + 1, found.col + 1, severity, found.message))
    end
  end
  if #lines == 0 then
    report.refuse("There are no diagnostics here.")
  end
  local label = ("%s in %s"):format(text.count(#lines, "diagnostic"), name)
  M.add({ label = label, attachment = { type = "text", name = label, text = table.concat(lines, "\n") } })
end

return M
