-- :checkhealth sculler
local M = {}

local TIMEOUT_MS = 20000

---@param ... string
---@return boolean succeeded
---@return string output
local function sculler(...)
  local command, env = { require("sculler.server").binary(), ... }, require("sculler.config").get().env
  local started, process = pcall(vim.system, command, { text = true, env = env })
  if not started then
    return false, tostring(process)
  end
  local result = process:wait(TIMEOUT_MS) or {}
  return result.code == 0, vim.trim((result.stdout or "") .. (result.stderr or ""))
end

local function check_program()
  local server = require("sculler.server")
  local found, binary = pcall(server.binary)
  if not found then
    return vim.health.error((binary --[[@as sculler.Failure]]).message)
  end
  local runs, version = sculler("--version")
  if not runs or not sculler("lsp", "--help") then
    return vim.health.error(("%s has no working `lsp` command: %s"):format(binary, version), "Install it again.")
  end
  vim.health.ok(("%s at %s"):format(version, binary))
  vim.health.info(server.client() and "The server is running." or "The server starts with the first :Sculler command.")
  vim.health.info("Its error output goes to " .. vim.lsp.log.get_filename())

  vim.health.start("sculler doctor")
  local healthy, findings = sculler("doctor")
  vim.health.info(findings)
  if healthy then
    vim.health.ok("It found no problem.")
  else
    vim.health.error("It found a problem.", "For a missing key, run :Sculler login.")
  end
end

function M.check()
  vim.health.start("Sculler")
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.health.error("Sculler needs Neovim 0.11 or later.")
  end
  local _, mistakes = require("sculler.config").resolve()
  for _, mistake in ipairs(mistakes) do
    vim.health.warn(mistake, "See :help sculler-options.")
  end
  if #mistakes == 0 then
    vim.health.ok("The options are valid.")
  end
  check_program()
end

return M
