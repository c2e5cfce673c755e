-- :Sculler and its subcommands.
require("sculler.app")

local ask = require("sculler.chat.ask")
local async = require("sculler.async")
local attachments = require("sculler.attachments")
local buffers = require("sculler.editor.buffers")
local chat = require("sculler.chat")
local current = require("sculler.current")
local diff = require("sculler.review.diff")
local history = require("sculler.history")
local inline = require("sculler.inline")
local layout = require("sculler.chat.layout")
local login = require("sculler.login")
local pickers = require("sculler.pickers")
local prompt = require("sculler.prompt")
local report = require("sculler.report")
local review = require("sculler.review")

local M = {}

---@alias sculler.Range { first: integer, last: integer } Lines from 1, inclusive.

---@class sculler.Subcommand
---@field run async fun(argument?: string, range?: sculler.Range)
---@field words? string[] The only arguments that it takes.
---@field complete? fun(lead: string): string[] It takes any text, and this completes it.

---@return string[]
local function free_text()
  return {}
end

---@param task async fun(...: any)
---@param ... any
---@return sculler.Subcommand
local function plain(task, ...)
  return { run = async.bound(task, ...) }
end

---@param delivery "steer"|"queue"
---@return sculler.Subcommand
local function sender(delivery)
  ---@async
  local function run(content, range)
    if range then
      attachments.add_buffer(vim.api.nvim_get_current_buf(), range)
    end
    if not content then
      return chat.compose()
    end
    chat.show()
    prompt.send(content, delivery)
  end
  return { run = run, complete = free_text }
end

---@param verdict "keep"|"revert"
---@return sculler.Subcommand
local function decider(verdict)
  ---@async
  local function run(scope, range)
    review.decide(verdict, scope or "hunk", range)
  end
  return { run = run, words = { "hunk", "file", "all" } }
end

---@param setting "agent"|"model"|"effort"
---@return sculler.Subcommand
local function setter(setting)
  ---@async
  local function run(id)
    pickers.configure(setting, id)
  end
  local function complete(lead)
    local ids = vim.tbl_map(function(item)
      return item.id
    end, current.session and current.session.choices[setting].items or {})
    return lead == "" and ids or vim.fn.matchfuzzy(ids, lead)
  end
  return { run = run, complete = complete }
end

---@async
---@param word? "once"|"always"|"refuse"
local function answer(word)
  local open = current.session and current.session.asks[1]
  if not open then
    return report.refuse("Nothing is waiting for an answer.")
  elseif not word then
    return chat.focus_ask()
  elseif word ~= "refuse" and open.subject.type == "questions" or word == "always" and not open.subject.always then
    report.refuse(("This ask cannot be answered with “%s”."):format(word))
  end
  ask.answer(open, word)
end

---@param path? string
---@param range? sculler.Range
local function attach(path, range)
  if path then
    attachments.add_path((path:gsub("\\ ", " ")))
  else
    attachments.add_buffer(range and vim.api.nvim_get_current_buf() or buffers.active(), range)
  end
  chat.show()
end

---@param range? sculler.Range
local function attach_diagnostics(_, range)
  attachments.add_diagnostics(buffers.active(), range)
  chat.show()
end

---@param lead string
---@return string[]
local function complete_file(lead)
  return vim.fn.getcompletion(lead, "file")
end

---@async
---@param instruction? string
---@param range? sculler.Range
local function edit(instruction, range)
  inline.edit(range or { first = vim.fn.line("."), last = vim.fn.line(".") }, instruction)
end

---@async
---@param scope? "file"|"all"
local function show_diff(scope)
  if scope == "all" then
    return diff.unified()
  end
  diff.side_by_side(review.file_of(buffers.active()).path)
end

---@async
local function start_afresh()
  current.new()
  chat.compose()
end

---@type table<string, sculler.Subcommand>
M.subcommands = {
  toggle = plain(chat.toggle),
  open = plain(chat.compose),
  close = plain(layout.close),
  send = sender("steer"),
  queue = sender("queue"),
  withdraw = plain(prompt.withdraw),
  cancel = plain(prompt.cancel),
  answer = { run = answer, words = { "once", "always", "refuse" } },
  attach = { run = attach, complete = complete_file },
  diagnostics = { run = attach_diagnostics },
  edit = { run = edit, complete = free_text },
  review = plain(review.list),
  next = plain(review.jump, true),
  previous = plain(review.jump, false),
  keep = decider("keep"),
  revert = decider("revert"),
  diff = { run = show_diff, words = { "file", "all" } },
  undo = plain(history.travel, "undo"),
  redo = plain(history.travel, "redo"),
  rewind = plain(history.pick),
  fork = plain(history.fork),
  new = plain(start_afresh),
  sessions = plain(pickers.session, chat.show),
  rename = { run = pickers.rename, complete = free_text },
  delete = plain(pickers.delete),
  agent = setter("agent"),
  model = setter("model"),
  effort = setter("effort"),
  login = { run = login.run, complete = free_text },
  restart = plain(current.restart),
}

---@param call vim.api.keyset.create_user_command.command_args
function M.run(call)
  local name, rest = call.args:match("^%s*(%S*)%s*(.*)$")
  local range = call.range > 0 and { first = call.line1, last = call.line2 } or nil
  local argument = rest ~= "" and vim.trim(rest) or nil
  name = name ~= "" and name or range and "send" or "toggle"
  local subcommand = M.subcommands[name]
  if not subcommand then
    report.warn(("There is no subcommand “%s”. See :help :Sculler."):format(name))
  elseif argument and not subcommand.complete and not vim.list_contains(subcommand.words or {}, argument) then
    report.warn(
      ("%s takes %s."):format(name, subcommand.words and table.concat(subcommand.words, ", ") or "no argument")
    )
  else
    async.run(subcommand.run, argument, range)
  end
end

---@param lead string
---@param line string Up to the cursor.
---@return string[]
function M.complete(lead, line)
  local name = line:match("S%a*%s+(%S+)%s")
  local subcommand = M.subcommands[name] or {}
  if subcommand.complete then
    return subcommand.complete(lead)
  end
  local words = vim.tbl_filter(function(word)
    return vim.startswith(word, lead)
  end, name and (subcommand.words or {}) or vim.tbl_keys(M.subcommands))
  table.sort(words)
  return words
end

return M
