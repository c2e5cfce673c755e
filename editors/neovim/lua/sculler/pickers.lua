-- Choosing the agent, the model, the effort and the session.
local async = require("sculler.async")
local bus = require("sculler.bus")
local current = require("sculler.current")
local report = require("sculler.report")
local server = require("sculler.server")
local text = require("sculler.text")

local M = {}

---@async
---@param setting "agent"|"model"|"effort"
---@param id? string
function M.configure(setting, id)
  local session = current.get()
  local menu = session.choices[setting]
  if not id and #menu.items == 0 then
    report.refuse(("There is no %s to choose."):format(setting))
  end
  local picked = id and { id = id }
    or async.select("Sculler " .. setting, menu.items, function(item)
      local description = item.description and "  " .. text.headline(item.description, 70) or ""
      return (item.id == menu.current and "● " or "  ") .. item.id .. description
    end)
  if picked then
    session.choices = session:request("session/configure", { [setting] = picked.id })
    bus.emit("state")
  end
end

---@param info sculler.SessionInfo
---@return string
local function describe(info)
  local day = os.date("%Y-%m-%d %H:%M", math.floor(info.updated / 1000))
  local title = text.headline(info.title or "Untitled", 60)
  return ("%s%s  %s  $%.2f"):format(current.is(info.id) and "● " or "  ", day, title, info.cost)
end

---Offers this folder's sessions, newest first.
---@async
---@param on_open fun()
---@param cursor? string
function M.session(on_open, cursor)
  local cwd, entries = vim.fn.getcwd(), {}
  local page = server.request("session/list", { cwd = cwd, cursor = cursor })
  for index, info in ipairs(page.sessions) do
    ---@async
    local function open()
      current.open(info.id, info.cwd)
      on_open()
    end
    entries[index] = { describe(info), open }
  end
  if page.cursor then
    table.insert(entries, { "  Older sessions…", async.bound(M.session, on_open, page.cursor) })
  elseif #entries == 0 then
    report.refuse("This folder has no sessions yet.")
  end
  async.menu("Sculler sessions", entries)
end

---@async
---@param title? string
function M.rename(title)
  title = title or async.input("Title: ", { default = current.get().session.title })
  if title then
    current.request("session/rename", { title = title })
  end
end

---@async
function M.delete()
  local session = current.get()
  ---@async
  local function delete()
    session:request("session/delete")
    session.stale = true
    current.new()
  end
  local question = ("Delete “%s” for good?"):format(text.headline(session.session.title or "Untitled", 60))
  async.menu(question, { { "Keep it", function() end }, { "Delete it", delete } })
end

return M
