-- Tells the user what they would miss with the chat out of sight, and fires the User autocommands.
local async = require("sculler.async")
local bus = require("sculler.bus")
local current = require("sculler.current")
local layout = require("sculler.chat.layout")
local report = require("sculler.report")
local status = require("sculler.status")
local text = require("sculler.text")

local M = {}

local STOPS = {
  failed = "The turn failed.",
  max_tokens = "The reply reached the model's limit.",
  max_steps = "The turn reached its limit of steps.",
  declined = "The model declined.",
}

---@param ask sculler.Ask
---@param id string
local function on_ask(ask, id)
  local title = text.headline(ask.title, math.max(vim.o.columns - 60, 15))
  if not current.is(id) then
    report.warn(("Another session asks: %s (:Sculler sessions)"):format(title))
  elseif
    not layout.is_visible()
    or vim.fn.line("w$", layout.windows.transcript) < vim.fn.line("$", layout.windows.transcript) - 1
  then
    report.warn(("Waiting for you: %s (:Sculler answer)"):format(title))
  end
  bus.announce("Ask", { session = id, title = ask.title, kind = ask.subject.type })
end

---@param event sculler.Event
---@param id string
local function on_turn_end(event, id)
  if event.errorKind == "credentials" then
    report.failure({ message = event.error or "The key is missing or wrong.", fix = "login" })
  elseif STOPS[event.outcome] and not layout.is_visible() then
    report.warn(event.error or STOPS[event.outcome])
  end
  bus.announce("TurnEnded", { session = id, outcome = event.outcome, error = event.error })
end

function M.track()
  bus.on("event", function(event, id)
    if event.type == "ask" then
      on_ask(event.ask, id)
    elseif event.type == "turnEnded" and current.is(id) then
      on_turn_end(event, id)
    elseif event.type == "busy" and event.busy and current.is(id) then
      bus.announce("Busy", { session = id })
    end
  end)
  local shown = ""
  local redraw_status = async.throttled(10, function()
    local line = status.line()
    if line ~= shown then
      shown = line
      bus.announce("Status", { status = line })
      vim.cmd.redrawstatus({ bang = true })
    end
  end)
  bus.on("state", redraw_status)
end

return M
