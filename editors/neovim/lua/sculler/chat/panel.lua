-- What stays in view above the input: todos, subagents, changes, waiting input and attachments.
local async = require("sculler.async")
local attachments = require("sculler.attachments")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local diff = require("sculler.review.diff")
local keys = require("sculler.chat.keys")
local pending = require("sculler.review.pending")
local prompt = require("sculler.prompt")
local review = require("sculler.review")
local row = require("sculler.chat.row")
local subagent = require("sculler.chat.subagent")
local text = require("sculler.text")

local M = {}

---@type table<string, boolean>
local collapsed = {}

---@param rows sculler.Row[]
---@param title string
---@param note string
---@param body sculler.Row[]
---@param fields? table
local function add_section(rows, title, note, body, fields)
  local function fold()
    collapsed[title] = not collapsed[title]
    bus.emit("state")
  end
  local pieces = { { collapsed[title] and "▸ " or "▾ ", "Muted" }, { title, "Title" }, { " " .. note, "Muted" } }
  table.insert(rows, row.of(pieces, vim.tbl_extend("force", { fold = fold, open = fold }, fields or {})))
  vim.list_extend(rows, collapsed[title] and {} or body)
end

---@param rows sculler.Row[]
---@param session sculler.Session
local function add_todos(rows, session)
  local body, finished = {}, 0
  for index, todo in ipairs(session.todos) do
    local is_over = todo.status == "completed" or todo.status == "cancelled"
    finished = finished + (is_over and 1 or 0)
    body[index] = row.of({ { "  " }, row.MARKS[todo.status], { todo.content, is_over and "Muted" or nil } })
  end
  if finished < #body or #body > 0 and session.busy then
    add_section(rows, "Todo", ("%d/%d"):format(finished, #body), body)
  end
end

---@param rows sculler.Row[]
---@param session sculler.Session
local function add_jobs(rows, session)
  local body, running = {}, 0
  local function add_children(parent, trunk)
    local children = vim.tbl_filter(function(job)
      return job.parentId == parent
    end, session.jobs)
    for index, job in ipairs(children) do
      local is_last, runs = index == #children, job.status == "running"
      running = running + (runs and 1 or 0)
      local pieces = {
        { trunk .. (is_last and "└ " or "├ "), "Muted" },
        row.MARKS[job.status],
        { job.kind == "command" and "$ " or job.agent and job.agent .. " " or "", "Tool" },
        { text.headline(job.title) },
        { runs and job.activity and " · " .. text.headline(job.activity) or "", "Muted" },
      }
      table.insert(
        body,
        row.of(pieces, {
          open = job.kind == "subagent" and async.bound(subagent.show, job.id) or nil,
          remove = runs and async.bound(session.request, session, "job/stop", { jobId = job.id }) or nil,
          hint = runs and keys.hint("remove", "stop") or nil,
        })
      )
      add_children(job.id, trunk .. (is_last and "  " or "│ "))
    end
  end
  add_children(session.id, "  ")
  if running > 0 then
    add_section(rows, "Jobs", running .. " running", body)
  end
end

---@async
---@param path? string With none, every file.
---@param session sculler.Session
local function offer_verdicts(session, path)
  local what = path and text.short_path(path) or "all changes"
  async.menu("Review " .. what, {
    { "Show the diff", path and async.bound(diff.side_by_side, path) or review.list },
    { "Keep " .. what, async.bound(session.request, session, "review/keep", { path = path }) },
    { "Revert " .. what, async.bound(session.request, session, "review/revert", { path = path }) },
  })
end

---@param rows sculler.Row[]
---@param session sculler.Session
local function add_changes(rows, session)
  local body = {}
  for index, file in ipairs(pending.files) do
    local added, removed = 0, 0
    for _, hunk in ipairs(file.hunks) do
      added, removed = added + hunk.count, removed + #hunk.removed
    end
    local status = { file.status ~= "modified" and " " .. file.status or "", "Muted" }
    local decide, first = async.bound(offer_verdicts, session, file.path), file.hunks[1]
    body[index] = row.of({ { "  " .. text.short_path(file.path) }, status, row.tally(added, removed) }, {
      open = first and async.bound(buffers.show, file.path, first.start + 1) or decide,
      remove = decide,
    })
  end
  if #body > 0 then
    local fields = { remove = async.bound(offer_verdicts, session), hint = keys.hint("remove", "keep or revert") }
    add_section(rows, "Changes", text.count(#body, "file"), body, fields)
  end
end

local DELIVERIES = { steer = "steer ", queue = "queued " }

---@param session? sculler.Session
---@return sculler.Row[]
function M.rows(session)
  local rows = {}
  if session then
    add_todos(rows, session)
    add_jobs(rows, session)
    add_changes(rows, session)
  end
  for _, input in ipairs(session and session:unread() or {}) do
    local fields = { remove = async.bound(prompt.withdraw, input), hint = keys.hint("remove", "withdraw") }
    table.insert(
      rows,
      row.of({ { "» " .. DELIVERIES[input.delivery], "Key" }, { text.headline(input.text) } }, fields)
    )
  end
  for _, entry in ipairs(attachments.list) do
    local fields = { remove = async.bound(attachments.remove, entry), hint = keys.hint("remove", "remove") }
    table.insert(rows, row.of({ { "+ ", "Key" }, { entry.label } }, fields))
  end
  return rows
end

return M
