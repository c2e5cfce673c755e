-- How each kind of item looks.
local markdown = require("sculler.chat.markdown")
local row = require("sculler.chat.row")
local text = require("sculler.text")

local M = {}

local PREVIEW_OUTPUT_LINES = 5
local PREVIEW_OUTPUT_BYTES = 2000
local PREVIEW_DIFF_LINES = 14

---@param item sculler.UserItem
---@return sculler.Row[]
local function prompt(item)
  local rows = {}
  for index, line in ipairs(text.lines(item.text)) do
    rows[index] = row.of({ { index == 1 and "❯ " or "  ", "PromptMark" }, { line } })
  end
  for _, name in ipairs(item.attachments) do
    table.insert(rows, row.of({ { "  + " .. name, "Muted" } }))
  end
  for _, each in ipairs(rows) do
    each.fill = "ScullerPrompt"
  end
  rows[1].starts_prompt = true
  return rows
end

---@param title string
---@return fun(item: sculler.TextItem, unfolded: boolean): sculler.Row[]
local function folded(title)
  return function(item, unfolded)
    if unfolded then
      return row.add_text({ row.of({ { "▾ " .. title, "Muted" } }) }, vim.trim(item.text), "  ", "Muted")
    end
    return { row.of({ { ("▸ %s: %s"):format(title, text.headline(item.text, 32)), "Muted" } }) }
  end
end

---What a terminal would be left showing: no colour codes, and the last state of each progress bar.
---@param output string
---@return string[]
local function output_lines(output)
  local plain = output:gsub("\27%[[%d;?]*%a", ""):gsub("^\n+", "")
  local lines = vim.tbl_map(function(line)
    local parts = vim.split(line, "\r", { plain = true, trimempty = true })
    return parts[#parts] or ""
  end, text.lines(plain))
  while lines[#lines] == "" do
    table.remove(lines)
  end
  return lines
end

---@param item sculler.CallItem
---@param unfolded boolean
---@return sculler.Row[]
local function call_body(item, unfolded)
  local rows = {}
  if #item.diffs > 0 and item.status ~= "failed" then
    row.add_diffs(rows, item.diffs, #item.diffs > 1)
    local hidden = #rows - PREVIEW_DIFF_LINES
    if not unfolded and hidden > 1 then
      rows = vim.list_slice(rows, 1, PREVIEW_DIFF_LINES)
      table.insert(rows, row.of({ { "  ▸ " .. text.count(hidden, "more line"), "Muted" } }))
    end
  elseif unfolded or item.kind == "execute" or item.status == "running" or item.status == "failed" then
    local is_cut = not unfolded and #item.output > PREVIEW_OUTPUT_BYTES
    local lines =
      output_lines(is_cut and item.output:sub(-PREVIEW_OUTPUT_BYTES):gsub("^[\128-\191]+", "") or item.output)
    local first = unfolded and 1 or math.max(#lines - PREVIEW_OUTPUT_LINES + 1, 1)
    if is_cut or first > 1 then
      table.insert(rows, row.of({ { "  ▸ earlier output", "Muted" } }))
    end
    for index = first, #lines do
      table.insert(rows, row.of({ { "  │ " .. lines[index], "Muted" } }))
    end
  end
  return rows
end

---@param item sculler.CallItem
---@param unfolded boolean
---@return sculler.Row[]
local function call(item, unfolded)
  local added, removed = 0, 0
  for _, diff in ipairs(item.diffs) do
    added, removed = added + diff.added, removed + diff.removed
  end
  local title =
    { (item.kind == "execute" and "$ " or "") .. (unfolded and item.title or text.headline(item.title)), "Tool" }
  return vim.list_extend(
    { row.of({ row.MARKS[item.status], title, row.tally(added, removed) }) },
    call_body(item, unfolded)
  )
end

local NOTICE_GROUPS = { info = "Muted", warning = "Warning", error = "Error" }

---@type table<string, fun(item: any, unfolded: boolean): sculler.Row[]>
local RENDERERS = {
  user = prompt,
  call = call,
  reasoning = folded("Thinking"),
  summary = folded("Summary"),
  text = function(item)
    return item.text:find("%S") and markdown.rows(item.text) or {}
  end,
  notice = function(item)
    return row.add_text({}, item.text, "", NOTICE_GROUPS[item.level])
  end,
}

---@param item sculler.Item
---@param unfolded boolean
---@return sculler.Row[]
function M.rows(item, unfolded)
  local render = RENDERERS[item.type]
  return render and render(item, unfolded) or {}
end

return M
