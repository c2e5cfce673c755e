-- Tells the server which file is active, and what is selected in it.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local server = require("sculler.server")

local M = {}

---@type table?
local told

---@return lsp.Range?
local function selection()
  local mode = vim.fn.mode()
  if not mode:find("^[vV\22]") then
    return nil
  end
  local lines = vim.fn.getregionpos(vim.fn.getpos("v"), vim.fn.getpos("."), { type = mode })
  local first, last = lines[1][1], lines[#lines][2]
  return {
    start = { line = first[2] - 1, character = math.max(first[3] - 1, 0) },
    ["end"] = { line = last[2] - 1, character = last[3] },
  }
end

local function tell()
  local buf, focus = buffers.active(), vim.empty_dict()
  if buffers.is_file(buf) then
    focus.uri = vim.uri_from_bufnr(buf)
    focus.selection = buf == vim.api.nvim_get_current_buf() and selection() or nil
  end
  if not vim.deep_equal(focus, told) then
    told = focus
    server.notify("sculler/editor/focus", focus)
  end
end

---@param group integer
function M.track(group)
  local tell_soon = async.throttled(150, tell)
  vim.api.nvim_create_autocmd({ "BufEnter", "ModeChanged", "CursorMoved" }, { group = group, callback = tell_soon })
  bus.on("requesting", tell)
  bus.on("connected", function()
    told = nil
  end)
end

return M
