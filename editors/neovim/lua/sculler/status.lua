local current = require("sculler.current")

local M = {}

---@param tokens integer
---@return string
local function rounded(tokens)
  if tokens >= 999500 then
    return (("%.1fM"):format(tokens / 1e6):gsub("%.0", ""))
  end
  return tokens >= 1000 and ("%.0fk"):format(tokens / 1000) or tostring(tokens)
end

---@return "offline"|"needs you"|"working"|nil
function M.activity()
  local session = current.session
  if not session then
    return nil
  end
  return session.stale and "offline" or #session.asks > 0 and "needs you" or session.busy and "working" or nil
end

---The agent, the model and the effort.
---@return string[]
function M.choices()
  local parts = {}
  for _, name in ipairs(current.session and { "agent", "model", "effort" } or {}) do
    local choice = current.session.choices[name].current
    if choice ~= "" and not (name == "effort" and choice == "default") then
      table.insert(parts, choice)
    end
  end
  return parts
end

---Context use and cost. There is no percent sign, which status line plugins would take for an item.
---@return string[]
function M.usage()
  local usage = current.session and current.session.usage
  if not usage or usage.used == 0 and usage.cost == 0 then
    return {}
  end
  local context = rounded(usage.used) .. (usage.size > 0 and "/" .. rounded(usage.size) or "")
  return { context, ("$%.2f"):format(usage.cost) }
end

---@return string
function M.line()
  return table.concat(vim.iter({ { M.activity() }, M.choices(), M.usage() }):flatten():totable(), " · ")
end

return M
