-- A mirror of one session: a snapshot, kept up to date by events.
local async = require("sculler.async")
local bus = require("sculler.bus")
local server = require("sculler.server")

---@class sculler.Session: sculler.Snapshot
---@field id string
---@field stale boolean The server that gave the snapshot has gone.
---@field private places table<string, integer> The index of each item, by id.
local Session = {}
Session.__index = Session

---@type table<string, sculler.Session>
local mirrors = setmetatable({}, { __mode = "v" })

---For each snapshot on its way, the events that have come meanwhile.
---@type table<sculler.Envelope[], true>
local holds = {}

---@generic T: { id: string }
---@param list T[]
---@param id string
---@return integer index One past the end if there is none.
local function place_of(list, id)
  for index, entry in ipairs(list) do
    if entry.id == id then
      return index
    end
  end
  return #list + 1
end

---@private
function Session:index_items()
  self.places = {}
  for index, item in ipairs(self.items) do
    self.places[item.id] = index
  end
  bus.emit("loaded", self)
end

---@private
---@param item sculler.Item
function Session:put(item)
  local index = self.places[item.id] or #self.items + 1
  self.items[index], self.places[item.id] = item, index
  bus.emit("item", self, index)
end

---@private
---@param event sculler.Event
function Session:append(event)
  local field = event.channel == "output" and "output" or "text"
  local item = self.items[self.places[event.id]] --[[@as table?]]
  if item or field == "text" then
    item = item or { type = event.channel, id = event.id, text = "" }
    item[field] = item[field] .. event.text
    self:put(item)
  end
end

---@private
---@param event sculler.Event
function Session:update(event)
  local kind = event.type
  if kind == "busy" or kind == "todos" or kind == "usage" or kind == "choices" then
    self[kind] = event[kind]
  elseif kind == "waiting" then
    self.waiting = event.inputs
  elseif kind == "title" then
    self.session.title = event.title
  elseif kind == "job" then
    self.jobs[place_of(self.jobs, event.job.id)] = event.job
  elseif kind == "ask" then
    self.asks[place_of(self.asks, event.ask.id)] = event.ask
  elseif kind == "askClosed" then
    table.remove(self.asks, place_of(self.asks, event.askId))
  end
  bus.emit("state")
end

---@package
---@param envelope sculler.Envelope
function Session:apply(envelope)
  if envelope.seq <= self.seq then
    return
  end
  local event, has_gap = envelope.event, envelope.seq > self.seq + 1
  self.seq = envelope.seq
  if has_gap or event.type == "reset" then
    async.run(Session.open, self.id)
  elseif event.type == "item" then
    self:put(event.item)
  elseif event.type == "delta" then
    self:append(event)
  else
    self:update(event)
  end
end

---@async
---@private
---@param method string
---@param params table
---@return sculler.Session
function Session.load(method, params)
  local held = {}
  holds[held] = true
  local ok, snapshot = pcall(server.request, method, params)
  holds[held] = nil
  if not ok then
    error(snapshot, 0)
  end
  local id = snapshot.session.id
  local self = mirrors[id] or setmetatable({ id = id }, Session)
  mirrors[id], self.stale, self.earlier = self, false, nil
  for field, value in pairs(snapshot) do
    self[field] = value
  end
  self:index_items()
  for _, envelope in ipairs(held) do
    if envelope.sessionId == id then
      self:apply(envelope)
    end
  end
  bus.emit("state")
  return self
end

---@async
---@param cwd string
---@return sculler.Session
function Session.create(cwd)
  server.add_folder(cwd)
  return Session.load("session/create", { cwd = cwd })
end

---@async
---@param id string
---@return sculler.Session
function Session.open(id)
  return Session.load("session/open", { sessionId = id })
end

---@async
---@param method string
---@param params? table
---@return any
function Session:request(method, params)
  return server.request(method, vim.tbl_extend("force", params or {}, { sessionId = self.id }))
end

---@async
function Session:load_earlier()
  local before = self.earlier
  local page = before and self:request("session/history", { before = before })
  if page and self.earlier == before then
    self.items, self.earlier = vim.list_extend(page.items, self.items), page.earlier
    self:index_items()
  end
end

---What the user has sent and the model has not read. The rest of `waiting` is Sculler's own notes to the model.
---@return sculler.WaitingInput[]
function Session:unread()
  return vim.tbl_filter(function(input)
    return input.delivery ~= "aside"
  end, self.waiting)
end

---@return boolean
function Session:is_working()
  return self.busy or vim.iter(self.jobs):any(function(job)
    return job.status == "running"
  end)
end

---@param envelope sculler.Envelope
function Session.receive(envelope)
  for held in pairs(holds) do
    table.insert(held, envelope)
  end
  local mirror = mirrors[envelope.sessionId]
  if mirror and not mirror.stale then
    mirror:apply(envelope)
  end
  bus.emit("event", envelope.event, envelope.sessionId)
end

bus.on("disconnected", function()
  for _, mirror in pairs(mirrors) do
    mirror.stale, mirror.busy, mirror.asks, mirror.jobs = true, false, {}, {}
  end
  bus.emit("state")
end)

return Session
