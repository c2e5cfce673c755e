-- Carries out the server's edits and saves.
local bus = require("sculler.bus")
local documents = require("sculler.editor.documents")

local M = {}

local function end_undo_step()
  vim.cmd("let &g:undolevels = &g:undolevels")
end

---@param buf integer
---@param edits lsp.TextEdit[]
local function edit_buffer(buf, edits)
  local count, terminated = vim.api.nvim_buf_line_count(buf), documents.is_terminated(buf)
  local reaches_end = vim.iter(edits):any(function(edit)
    return edit.range["end"].line >= (terminated and count or count - 1)
  end)
  -- A buffer has no place after the final newline, where `apply_text_edits` guesses. A spare line gives it one.
  if reaches_end and terminated then
    vim.api.nvim_buf_set_lines(buf, count, count, true, { "" })
  end
  vim.lsp.util.apply_text_edits(edits, buf, "utf-8")
  if reaches_end then
    local ends_with_newline = vim.api.nvim_buf_get_lines(buf, -2, -1, true)[1] == ""
    if ends_with_newline then
      vim.api.nvim_buf_set_lines(buf, -2, -1, true, {})
    end
    vim.bo[buf].endofline = ends_with_newline
  end
end

---@param edit lsp.WorkspaceEdit
---@return lsp.TextDocumentEdit[]
local function changes_of(edit)
  local changes = edit.documentChanges or {} --[[@as lsp.TextDocumentEdit[] ]]
  for uri, edits in pairs(edit.changes or {}) do
    table.insert(changes, { textDocument = { uri = uri }, edits = edits })
  end
  return changes
end

---Applies all of the edit, as one undo step in each buffer, or none of it.
---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params)
  documents.flush()
  local changes, targets = changes_of(params.edit), {}
  for index, change in ipairs(changes) do
    local buf, version = documents.find(change.textDocument.uri)
    local expected = change.textDocument.version
    if not buf then
      return { applied = false, failureReason = "The file is not open." }
    elseif type(expected) == "number" and expected ~= version then
      return { applied = false, failureReason = "The buffer has changed." }
    elseif not vim.bo[buf].modifiable then
      return { applied = false, failureReason = "The buffer is not modifiable." }
    end
    targets[index] = buf
  end
  for index, buf in ipairs(targets) do
    vim.api.nvim_buf_call(buf, end_undo_step)
    edit_buffer(buf, changes[index].edits)
    vim.api.nvim_buf_call(buf, end_undo_step)
    vim.bo[buf].buflisted = true
    bus.announce("Edit", { buf = buf })
  end
  documents.flush()
  return { applied = true }
end

---@param buf integer
---@return boolean
local function write(buf)
  -- The user did not ask for this write, so it adds no final newline.
  local fixes = vim.bo[buf].fixendofline
  vim.bo[buf].fixendofline = false
  pcall(vim.api.nvim_buf_call, buf, function()
    vim.cmd("silent update ++p")
  end)
  local saved = not vim.bo[buf].modified
  vim.bo[buf].fixendofline = fixes
  return saved
end

---@param params { uris: string[] }
---@return { saved: boolean }
function M.save(params)
  local saved = true
  for _, uri in ipairs(params.uris) do
    local buf = documents.find(uri)
    saved = (not buf or write(buf)) and saved
  end
  return { saved = saved }
end

return M
