-- Completes /commands, @files and @agents in the input, as they are typed.
local async = require("sculler.async")
local current = require("sculler.current")
local text = require("sculler.text")

local M = {}

---@return string
local function before_cursor()
  local line, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, line - 1, column, {}), "\n")
end

---@return boolean
function M.has_selection()
  return vim.fn.pumvisible() == 1 and vim.fn.complete_info({ "selected" }).selected >= 0
end

---@async
---@param buf integer
---@param typed string
local function offer(buf, typed)
  local result = current.request("session/complete", { text = typed })
  if vim.api.nvim_get_current_buf() ~= buf or vim.fn.mode() ~= "i" or before_cursor() ~= typed then
    return
  end
  local matches = vim.tbl_map(function(item)
    -- `equal` leaves the matching to the server.
    return { word = item.label, menu = text.headline(item.description or item.kind, 40), equal = 1 }
  end, result.items)
  vim.fn.complete(vim.fn.col(".") - #result.prefix, matches)
end

---@param buf integer
function M.attach(buf)
  local asked ---@type string?
  vim.bo[buf].completeopt = "menuone,noselect"
  -- blink.cmp would put a second menu over this one.
  vim.b[buf].completion = false
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      local typed, previous = before_cursor(), asked
      asked = typed
      local word = typed:sub(-500):match("%S*$")
      local wanted = word:find("^@") or word == typed and word:find("^/")
      if wanted and typed ~= previous and not M.has_selection() and current.session then
        async.run(offer, buf, typed)
      end
    end,
  })
end

return M
