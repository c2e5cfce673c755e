-- Diagnostics for buffers that are in no window. Some servers wait to be asked, and Neovim does not ask about those.
-- They stay out of vim.diagnostic, where nothing would replace them once the buffer is shown.
local M = {}

local METHOD = "textDocument/diagnostic"

---@class sculler.HiddenReport
---@field tick integer
---@field pending integer
---@field items lsp.Diagnostic[]

---@type table<integer, sculler.HiddenReport>
local reports = {}

---What has been asked about the buffer's present text, if anything.
---@param buf integer
---@return sculler.HiddenReport?
function M.report(buf)
  if reports[buf] and not (vim.api.nvim_buf_is_loaded(buf) and reports[buf].tick == vim.b[buf].changedtick) then
    reports[buf] = nil
  end
  return reports[buf]
end

---@param buf integer
function M.ask(buf)
  local is_hidden = vim.api.nvim_buf_is_loaded(buf) and #vim.fn.win_findbuf(buf) == 0
  local clients = is_hidden and vim.lsp.get_clients({ bufnr = buf, method = METHOD }) or {}
  if #clients == 0 or M.report(buf) then
    return
  end
  local report = { tick = vim.b[buf].changedtick, pending = #clients, items = {} }
  reports[buf] = report
  for _, client in ipairs(clients) do
    client:request(METHOD, { textDocument = { uri = vim.uri_from_bufnr(buf) } }, function(_, result)
      report.pending = report.pending - 1
      vim.list_extend(report.items, result and result.items or {})
    end, buf)
  end
end

---A change to another file can change the answer.
---@param buf integer
function M.forget(buf)
  reports[buf] = nil
end

---@param buf integer
---@return vim.Diagnostic[]
function M.unpublished(buf)
  local found = {}
  for _, item in ipairs(#vim.fn.win_findbuf(buf) == 0 and (M.report(buf) or {}).items or {}) do
    local first, last = item.range.start, item.range["end"]
    local is_published = vim.iter(vim.diagnostic.get(buf, { lnum = first.line })):any(function(known)
      return known.message == item.message
    end)
    if not is_published then
      table.insert(found, {
        bufnr = buf,
        lnum = first.line,
        col = first.character,
        end_lnum = last.line,
        end_col = last.character,
        severity = item.severity or vim.diagnostic.severity.ERROR,
        message = item.message,
        source = item.source,
      })
    end
  end
  return found
end

return M
