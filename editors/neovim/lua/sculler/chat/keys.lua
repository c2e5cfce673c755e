-- Mappings in Sculler's own buffers.
local async = require("sculler.async")
local config = require("sculler.config")

local M = {}

---@param buf integer
---@param modes string|string[]
---@param action string A name under the `keys` option.
---@param task sculler.Action
function M.map(buf, modes, action, task)
  for _, key in ipairs(config.keys(action)) do
    vim.keymap.set(modes, key, function()
      async.run(task)
    end, { buffer = buf, nowait = true, desc = "Sculler: " .. action:gsub("_", " ") })
  end
end

---Such as "x stop", or nothing if the action has no key.
---@param action string
---@param meaning string
---@return string?
function M.hint(action, meaning)
  local key = config.keys(action)[1]
  return key and key .. " " .. meaning
end

---@param ... [string, string] Each an action and its meaning.
---@return string
function M.hints(...)
  local hints = vim.iter({ ... }):map(function(pair)
    return M.hint(pair[1], pair[2])
  end)
  return hints:join(" · ")
end

---@param canvas sculler.Canvas
function M.map_rows(canvas)
  for _, action in ipairs({ "open", "fold", "remove" }) do
    ---@async
    M.map(canvas.buf, "n", action, function()
      local task = canvas:row_at_cursor()[action]
      if task then
        task()
      end
    end)
  end
  for action, step in pairs({ next_prompt = 1, previous_prompt = -1 }) do
    M.map(canvas.buf, "n", action, function()
      for line = vim.fn.line(".") + step, step > 0 and #canvas.rows or 1, step do
        if canvas.rows[line].starts_prompt then
          return vim.cmd.normal({ line .. "G", bang = true })
        end
      end
    end)
  end
end

---@param buf integer
---@param choose async fun(number: integer)
function M.map_choices(buf, choose)
  for _, prefix in ipairs(config.keys("choose")) do
    for number = 1, 9 do
      vim.keymap.set("n", prefix .. number, function()
        async.run(choose, number)
      end, { buffer = buf, desc = "Sculler: choice " .. number })
    end
  end
end

return M
