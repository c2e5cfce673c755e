-- How the lower modules tell the upper ones, and the user's autocommands, what happened.
local M = {}

---@alias sculler.Topic
---| "connected" # The server is ready.
---| "disconnected" # It has gone: (crashed: boolean).
---| "requesting" # A request is about to be sent.
---| "event" # It sent an event: (event, session id).
---| "loaded" # A session's items were replaced: (session).
---| "item" # One item changed: (session, index).
---| "switched" # Another session is the current one.
---| "state" # Anything else on show changed.

---@type table<sculler.Topic, function[]>
local listeners = vim.defaulttable(function()
  return {}
end)

---@param topic sculler.Topic
---@param listener function
function M.on(topic, listener)
  table.insert(listeners[topic], listener)
end

---@param topic sculler.Topic
---@param ... any
function M.emit(topic, ...)
  for _, listener in ipairs(listeners[topic]) do
    listener(...)
  end
end

---Fires the autocommand `User Sculler<name>`.
---@param name string
---@param data? table
function M.announce(name, data)
  vim.api.nvim_exec_autocmds("User", { pattern = "Sculler" .. name, data = data, modeline = false })
end

return M
