-- Runs `sculler auth login` in a terminal, so that the key never passes through the plugin.
local async = require("sculler.async")
local config = require("sculler.config")
local current = require("sculler.current")
local report = require("sculler.report")
local server = require("sculler.server")

local M = {}

---@async
---@param provider? string
function M.run(provider)
  local command, env = { server.binary(), "auth", "login", provider }, config.get().env
  local buf = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_open_win(buf, true, { split = "below", win = -1, height = 14 })
  vim.bo[buf].bufhidden = "wipe"
  local _, code = async.await(function(resume)
    vim.fn.jobstart(command, { term = true, env = next(env) and env or nil, on_exit = vim.schedule_wrap(resume) })
    vim.cmd.startinsert()
  end)
  -- After a failure the terminal stays, with the reason in it.
  if code == 0 then
    pcall(vim.api.nvim_buf_delete, buf, { force = true })
    current.restart()
    report.info("The key is saved.")
  end
end

return M
