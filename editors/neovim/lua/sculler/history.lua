-- Going back: undo, redo, rewind and fork.
local async = require("sculler.async")
local bus = require("sculler.bus")
local current = require("sculler.current")
local diff = require("sculler.review.diff")
local draft = require("sculler.chat.draft")
local layout = require("sculler.chat.layout")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

---What the last undo, redo or rewind did, as Markdown. The chat shows it until the session next works.
---@type string?
M.account = nil

---The prompt that the last undo put in the input.
---@type string?
local returned

---@async
---@param method "undo"|"redo"|"rewind"
---@param params? table
function M.travel(method, params)
  local result = current.request("session/" .. method, params)
  if returned == draft.text() then
    draft.clear()
  end
  returned = result.prompt
  if returned then
    draft.restore(returned)
  end
  M.account = result.message
  bus.emit("state")
  if not layout.is_visible() then
    report.info(result.message)
  end
end

bus.on("switched", function()
  M.account = nil
end)

bus.on("event", function(event, id)
  if event.type == "busy" and event.busy and current.is(id) then
    M.account = nil
  end
end)

---@async
---@param prompt? sculler.UserItem Fork before this prompt, or else at the end.
function M.fork(prompt)
  local session = current.get()
  current.open(
    session:request("session/fork", { position = prompt and prompt.position }).sessionId,
    session.session.cwd
  )
  if prompt then
    draft.restore(prompt.text)
  end
end

---@async
---@param prompt sculler.UserItem
function M.offer(prompt)
  local function rewind(scope)
    return async.bound(M.travel, "rewind", { position = prompt.position, scope = scope })
  end
  async.menu(text.headline(prompt.text, 60), {
    { "Rewind the files and the conversation to before this", rewind("both") },
    { "Rewind only the files", rewind("files") },
    { "Rewind only the conversation", rewind("conversation") },
    { "Fork a new session from before this", async.bound(M.fork, prompt) },
    { "Show what this turn changed", async.bound(diff.unified, prompt.position) },
  })
end

---@async
function M.pick()
  local session, entries = current.get(), {}
  for item in vim.iter(session.items):rev() do
    if item.type == "user" then
      table.insert(entries, { text.headline(item.text, 80), async.bound(M.offer, item) })
    end
  end
  if session.earlier then
    ---@async
    local function more()
      session:load_earlier()
      M.pick()
    end
    table.insert(entries, { "Earlier prompts…", more })
  elseif #entries == 0 then
    report.refuse("There is no prompt to go back to.")
  end
  async.menu("Go back to", entries)
end

return M
