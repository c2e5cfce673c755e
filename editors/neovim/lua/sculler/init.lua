local M = {}

---Optional: `vim.g.sculler` takes the same table.
---@param options? sculler.Options
function M.setup(options)
  require("sculler.config").set(options or {})
end

---Such as "working · build · mock/m · 12k/200k · $0.04". Empty, and loads nothing, until Sculler is used.
---@return string
function M.statusline()
  return package.loaded["sculler.app"] and require("sculler.status").line() or ""
end

return M
