-- Sending, withdrawing and cancelling. Text that does not reach the session goes back to the draft.
local async = require("sculler.async")
local attachments = require("sculler.attachments")
local current = require("sculler.current")
local draft = require("sculler.chat.draft")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

---@async
---@param content string
---@param delivery "steer"|"queue"
function M.send(content, delivery)
  local attached = attachments.take()
  local list = vim.tbl_map(function(entry)
    return entry.attachment
  end, attached)
  report.set_obstacle(nil)
  local ok, failure =
    pcall(current.request, "session/prompt", { text = content, attachments = list, delivery = delivery })
  if not ok then
    draft.restore(content)
    vim.iter(attached):each(attachments.add)
    error(failure, 0)
  end
end

---@async
---@param delivery "steer"|"queue"
function M.send_draft(delivery)
  local content = vim.trim(draft.text())
  if content ~= "" or #attachments.list > 0 then
    draft.clear()
    M.send(content, delivery)
  end
end

---@async
---@param input? sculler.WaitingInput With none, the only one, or the one that the user picks.
function M.withdraw(input)
  local waiting = current.get():unread()
  if not input and #waiting == 0 then
    report.refuse("No input is waiting.")
  end
  input = input
    or #waiting == 1 and waiting[1]
    or async.select("Withdraw", waiting, function(each)
      return text.headline(each.text)
    end)
  if not input then
    return
  elseif not current.request("input/withdraw", { inputId = input.inputId }).withdrawn then
    report.refuse("The model has that input already.")
  end
  draft.restore(input.text)
end

---@async
function M.cancel()
  if current.session and not current.session.stale then
    current.request("session/cancel")
  end
end

return M
