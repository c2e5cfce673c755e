-- What ends the transcript: whatever needs the user, or else a sign of work, or a welcome.
local ask = require("sculler.chat.ask")
local async = require("sculler.async")
local current = require("sculler.current")
local history = require("sculler.history")
local login = require("sculler.login")
local markdown = require("sculler.chat.markdown")
local report = require("sculler.report")
local row = require("sculler.chat.row")

local M = {}

local FIXES = {
  login = { "Enter a key", async.bound(login.run), detail = ":Sculler login" },
  restart = { "Try again", current.restart, detail = ":Sculler restart" },
}

local TIPS = {
  { "/", "commands" },
  { "@", "files and agents" },
  { ":Sculler attach", "a selection, file or image" },
  { ":Sculler edit", "the selection, in place" },
  { ":Sculler model", "or agent, or effort" },
  { ":Sculler sessions", "earlier work" },
}

---@return sculler.Row[]
local function welcome()
  local rows = { row.blank(), row.of({ { "What shall we work on?", "Title" } }), row.blank() }
  for _, tip in ipairs(TIPS) do
    table.insert(rows, row.of({ { ("%-19s"):format(tip[1]), "Key" }, { tip[2], "Muted" } }))
  end
  return rows
end

---@return sculler.Row[]
function M.rows()
  local session, obstacle = current.session, report.obstacle
  if obstacle then
    local last = session and session.items[#session.items]
    local is_said = last and last.type == "notice" and last.text:find(obstacle.message, 1, true)
    local rows =
      ask.add_choices(is_said and {} or row.add_text({}, obstacle.message, "", "Error"), { FIXES[obstacle.fix] })
    return is_said and vim.list_slice(rows, 2) or rows
  elseif session and #session.asks > 0 then
    return ask.rows(session.asks)
  elseif session and session.busy then
    return { row.of({ { "Working…", "Muted" } }) }
  elseif history.account then
    return markdown.rows(history.account)
  end
  return session and #session.items > 0 and {} or welcome()
end

return M
