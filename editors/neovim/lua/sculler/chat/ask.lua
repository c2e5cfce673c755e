-- Permission asks, confirmations and questions, as rows with numbered choices.
local async = require("sculler.async")
local bus = require("sculler.bus")
local config = require("sculler.config")
local markdown = require("sculler.chat.markdown")
local report = require("sculler.report")
local row = require("sculler.chat.row")
local server = require("sculler.server")
local text = require("sculler.text")

local M = {}

---@class sculler.Choice
---@field [1] string The label.
---@field [2] sculler.Action
---@field detail? string

---How far the user has got with each ask's questions.
---@type table<string, { page: integer, chosen: string[][] }>
local forms = {}

bus.on("event", function(event)
  if event.type == "askClosed" then
    forms[event.askId] = nil
  end
end)

---@async
---@param ask sculler.Ask
---@param answer sculler.Answer
function M.answer(ask, answer)
  if not server.request("ask/answer", { askId = ask.id, answer = answer }).accepted then
    report.refuse("That ask is no longer open.")
  end
end

---@param ask sculler.Ask
---@param answer sculler.Answer
---@return sculler.Action
local function answering(ask, answer)
  return async.bound(M.answer, ask, answer)
end

---@param rows sculler.Row[]
---@param choices sculler.Choice[]
---@return sculler.Row[] rows
function M.add_choices(rows, choices)
  local prefix = config.keys("choose")[1]
  table.insert(rows, row.blank())
  for number, choice in ipairs(choices) do
    local key = prefix and number <= 9 and prefix .. number or "·"
    local detail = choice.detail and choice.detail ~= "" and "  " .. choice.detail or ""
    local pieces = { { ("  %-2s "):format(key), "Key" }, { choice[1] }, { detail, "Muted" } }
    table.insert(rows, row.of(pieces, { open = choice[2], number = number }))
  end
  return rows
end

---@param rows sculler.Row[]
---@param ask sculler.Ask
---@return sculler.Choice[]
local function permission(rows, ask)
  local subject = ask.subject
  if subject.command then
    rows[1] = row.of({ { "? Run this command?", "Ask" } })
    markdown.add_code(rows, vim.split("  " .. subject.command:gsub("\n", "\n  "), "\n"), "bash")
  end
  row.add_diffs(rows, subject.diffs, true)
  for _, reason in ipairs(subject.reasons) do
    row.add_text(rows, reason, "  ", "Muted")
  end
  ---@async
  local function redirect()
    local message = async.input("Tell Sculler what to do instead: ")
    if message then
      M.answer(ask, { redirect = message })
    end
  end
  -- "Always" is last so that the other numbers mean the same in every ask.
  return {
    { "Allow once", answering(ask, "once") },
    { "Refuse", answering(ask, "refuse") },
    { "Refuse with a message…", redirect },
    subject.always and { subject.always, answering(ask, "always") } or nil,
  }
end

---@param rows sculler.Row[]
---@param ask sculler.Ask
---@return sculler.Choice[]
local function confirmation(rows, ask)
  row.add_text(rows, ask.subject.body, "  ")
  return { { ask.subject.yes, answering(ask, "once") }, { ask.subject.no, answering(ask, "refuse") } }
end

---One question at a time. The last answer sends them all.
---@param rows sculler.Row[]
---@param ask sculler.Ask
---@return sculler.Choice[]
local function questions(rows, ask)
  local all = ask.subject.questions
  forms[ask.id] = forms[ask.id] or { page = 1, chosen = {} }
  local form = forms[ask.id]
  local page = form.page
  form.chosen[page] = form.chosen[page] or {}
  local question, chosen = all[page], form.chosen[page]

  ---@async
  local function turn_to(next_page)
    if next_page > #all then
      return M.answer(ask, { chosen = form.chosen })
    end
    form.page = next_page
    bus.emit("state")
  end
  ---@async
  local function pick(label)
    if not question.multiple then
      form.chosen[page] = { label }
      return turn_to(page + 1)
    end
    local index = vim.fn.index(chosen, label) + 1
    if index > 0 then
      table.remove(chosen, index)
    else
      table.insert(chosen, label)
    end
    bus.emit("state")
  end

  local choices, offered = {}, {}
  local function offer(label, detail)
    local ticked = vim.list_contains(chosen, label)
    local box = question.multiple and (ticked and "[x] " or "[ ] ") or ticked and "• " or ""
    offered[label] = true
    table.insert(choices, { box .. label, async.bound(pick, label), detail = detail })
  end
  for _, option in ipairs(question.options) do
    offer(option.label, option.description)
  end
  for _, label in ipairs(chosen) do
    if not offered[label] then
      offer(label)
    end
  end
  ---@async
  local function write_in()
    local own = async.input(text.headline(question.question, 60) .. " ")
    if own then
      pick(own)
    end
  end
  table.insert(choices, { "Type an answer…", write_in })
  if question.multiple then
    table.insert(choices, { page == #all and "Send" or "Next", async.bound(turn_to, page + 1) })
  end
  table.insert(
    choices,
    page > 1 and { "Back", async.bound(turn_to, page - 1) } or { "Dismiss", answering(ask, "refuse") }
  )

  local progress = #all > 1 and (" (%d of %d)"):format(page, #all) or ""
  rows[1] =
    row.of({ { "? " .. (question.header ~= "" and question.header or "Question"), "Ask" }, { progress, "Muted" } })
  row.add_text(rows, question.question, "  ")
  return choices
end

local BODIES = { permission = permission, confirmation = confirmation, questions = questions }

---The oldest ask, in full.
---@param asks sculler.Ask[]
---@return sculler.Row[]
function M.rows(asks)
  local ask = asks[1]
  local rows = { row.of({ { "? " .. ask.title, "Ask" } }) }
  if ask.source then
    row.add_text(rows, "From " .. ask.source, "  ", "Muted")
  end
  M.add_choices(rows, BODIES[ask.subject.type](rows, ask))
  if #asks > 1 then
    row.add_text(rows, text.count(#asks - 1, "more ask") .. " after this", "  ", "Muted")
  end
  return rows
end

return M
