-- Gives the server what the editor's language servers and linters have found.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local hidden = require("sculler.editor.hidden")

local M = {}

M.SEVERITIES = { "error", "warning", "info", "hint" }

---@param buf integer
---@return boolean
local function is_settled(buf)
  if not vim.api.nvim_buf_is_loaded(buf) then
    return true
  end
  local report = hidden.report(buf)
  if report then
    return report.pending == 0
  end
  return vim.b[buf].sculler_diagnosed == vim.b[buf].changedtick
    or #vim.lsp.get_clients({ bufnr = buf }) == 0 and #vim.diagnostic.get(buf) == 0
end

---@param diagnostic vim.Diagnostic
---@return table
local function to_protocol(diagnostic)
  return {
    uri = vim.uri_from_bufnr(diagnostic.bufnr),
    range = {
      start = { line = diagnostic.lnum, character = diagnostic.col },
      ["end"] = { line = diagnostic.end_lnum, character = diagnostic.end_col },
    },
    severity = M.SEVERITIES[diagnostic.severity],
    message = diagnostic.message,
    source = diagnostic.source,
  }
end

---@async
---@param params { uris?: string[], waitMs: integer }
---@return { diagnostics: table[] }
function M.collect(params)
  local bufs = buffers.files()
  if params.uris then
    -- A language server looks only at loaded files. Sculler itself is one of the clients.
    local load = #vim.lsp.get_clients() > 1 and buffers.borrow or buffers.find
    local loaded = #buffers.files()
    bufs = vim.iter(params.uris):map(vim.uri_to_fname):map(load):totable()
    vim.iter(bufs):each(hidden.forget)
    -- Servers attach to a new buffer a moment later.
    async.wait(math.min(params.waitMs, 100), function()
      return #buffers.files() == loaded
    end)
  end
  async.wait(params.waitMs, function()
    if params.uris then
      vim.iter(bufs):each(hidden.ask)
    end
    return vim.iter(bufs):all(is_settled)
  end)
  local all = vim.diagnostic.get()
  for _, buf in ipairs(bufs) do
    vim.list_extend(all, hidden.unpublished(buf))
  end
  local found = vim.iter(all):filter(function(diagnostic)
    local buf = diagnostic.bufnr
    return vim.api.nvim_buf_is_valid(buf)
      and vim.startswith(vim.uri_from_bufnr(buf), "file:///")
      and (not params.uris or vim.list_contains(bufs, buf))
  end)
  return { diagnostics = found:map(to_protocol):totable() }
end

---@param group integer
function M.track(group)
  vim.api.nvim_create_autocmd("DiagnosticChanged", {
    group = group,
    callback = function(event)
      if vim.api.nvim_buf_is_loaded(event.buf) then
        vim.b[event.buf].sculler_diagnosed = vim.b[event.buf].changedtick
      end
    end,
  })
end

return M
