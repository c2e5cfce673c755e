-- A row is one line on a canvas: its text, its colours, and what the keys do on it.
local text = require("sculler.text")

local M = {}

---@alias sculler.Span { from: integer, to: integer, group?: string, conceal?: string }
---@alias sculler.Action async fun()

---@class sculler.Row
---@field text string
---@field spans? sculler.Span[]
---@field highlight? fun(): sculler.Span[] For colours that are costly to find. Called once the row is on screen.
---@field look? string Rows with the same text and look have the same colours.
---@field fill? string A group for the whole line.
---@field hint? string Shown at the right edge.
---@field open? sculler.Action
---@field fold? sculler.Action
---@field remove? sculler.Action
---@field number? integer The digit that also opens it.
---@field starts_prompt? boolean
---@field drawn? boolean

---@param pieces [string, string?][] Each a text and its group, without "Sculler".
---@param fields? table
---@return sculler.Row
function M.of(pieces, fields)
  local row = vim.tbl_extend("force", fields or {}, { text = "", spans = {} })
  for _, piece in ipairs(pieces) do
    local from = #row.text
    row.text = row.text .. piece[1]:gsub("\n", "␤")
    if piece[2] then
      table.insert(row.spans, { from = from, to = #row.text, group = "Sculler" .. piece[2] })
    end
  end
  return row
end

---@return sculler.Row
function M.blank()
  return { text = "" }
end

---Adds a row for each line of plain text.
---@param rows sculler.Row[]
---@param content string
---@param indent string
---@param group? string
---@return sculler.Row[] rows
function M.add_text(rows, content, indent, group)
  for _, line in ipairs(text.lines(content)) do
    table.insert(rows, M.of({ { indent }, { line, group } }))
  end
  return rows
end

---@param added integer
---@param removed integer
---@return [string, string] added
---@return [string, string] removed
function M.tally(added, removed)
  return { added > 0 and " +" .. added or "", "Added" }, { removed > 0 and " -" .. removed or "", "Removed" }
end

local DIFF_FILLS = { ["+"] = "ScullerAddedLine", ["-"] = "ScullerRemovedLine" }

---@param rows sculler.Row[]
---@param diffs sculler.FileDiff[]
---@param named boolean Whether each starts with its file's name.
---@return sculler.Row[] rows
function M.add_diffs(rows, diffs, named)
  for _, diff in ipairs(diffs) do
    if named then
      table.insert(rows, M.of({ { "  " .. text.short_path(diff.path), "Tool" }, M.tally(diff.added, diff.removed) }))
    end
    for _, line in ipairs(text.lines((diff.unified:gsub("\n[ \r\n]*$", "")))) do
      local group = line:find("^[@\\]") and "Muted" or nil
      table.insert(rows, M.of({ { "  " .. line, group } }, { fill = DIFF_FILLS[line:sub(1, 1)] }))
    end
  end
  return rows
end

---The mark for the status of a call, a job or a todo.
---@type table<string, [string, string]>
M.MARKS = setmetatable({
  running = { "● ", "Running" },
  in_progress = { "● ", "Running" },
  done = { "✓ ", "Done" },
  completed = { "✓ ", "Done" },
  failed = { "✗ ", "Error" },
  stopped = { "■ ", "Muted" },
  cancelled = { "■ ", "Muted" },
}, {
  __index = function()
    return { "○ ", "Muted" }
  end,
})

return M
