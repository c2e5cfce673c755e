-- Messages to the user.
local bus = require("sculler.bus")

local M = {}

---A JSON-RPC error, or one of the plugin's own.
---@class sculler.Failure
---@field message string
---@field code? integer
---@field fix? "login"|"restart" The subcommand that mends it.

M.BAD_KEY = -32000
M.UNKNOWN_SESSION = -32002

---What stands in the way of any prompt. The chat shows it until it is mended.
---@type sculler.Failure?
M.obstacle = nil

---@param level integer
---@return fun(message: string)
local function notifier(level)
  return function(message)
    vim.notify("Sculler: " .. message, level, { title = "Sculler" })
  end
end

M.info = notifier(vim.log.levels.INFO)
M.warn = notifier(vim.log.levels.WARN)

---@param obstacle? sculler.Failure
function M.set_obstacle(obstacle)
  M.obstacle = obstacle
  bus.emit("state")
end

---Ends the running task with a message for the user.
---@param message string
function M.refuse(message)
  error({ message = message })
end

---@param failure sculler.Failure|string A string is a fault in the plugin.
function M.failure(failure)
  if type(failure) == "string" then
    if not failure:find("Keyboard interrupt") then
      notifier(vim.log.levels.ERROR)(failure)
    end
    return
  end
  local fix = failure.code == M.BAD_KEY and "login" or failure.fix
  if not fix then
    return M.warn(failure.message)
  end
  M.set_obstacle({ message = failure.message, fix = fix })
  if not require("sculler.chat.layout").is_visible() then
    M.warn(("%s\nTo go on: :Sculler %s"):format(failure.message, fix))
  end
end

return M
