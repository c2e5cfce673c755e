-- The session that the chat shows and the commands act on.
local Session = require("sculler.session")
local async = require("sculler.async")
local bus = require("sculler.bus")
local config = require("sculler.config")
local report = require("sculler.report")
local server = require("sculler.server")

local M = {}

local MAX_CRASHES = 3
local CRASH_WINDOW_MS = 60000

---@type sculler.Session?
M.session = nil

---The tasks that wait for the session that another is opening.
---@type function[]?
local queue

---@param session sculler.Session
local function switch(session)
  local previous = M.session
  M.session = session
  if previous == session then
    return
  end
  bus.emit("switched")
  bus.emit("state")
  bus.announce("Session", { session = session.id })
  if previous and not previous.stale and not previous:is_working() then
    previous.stale = true
    async.run(previous.request, previous, "session/close")
  end
end

---@async
function M.new()
  switch(Session.create(vim.fn.getcwd()))
end

---@async
---@param id string
---@param cwd string
function M.open(id, cwd)
  server.add_folder(cwd)
  switch(Session.open(id))
end

---@async
local function open_or_create()
  if M.session then
    local ok, failure = pcall(M.open, M.session.id, M.session.session.cwd)
    if ok then
      return
    elseif type(failure) ~= "table" or failure.code ~= report.UNKNOWN_SESSION then
      error(failure, 0)
    end
  end
  M.new()
end

---Starts the server and opens a session, if need be.
---@async
---@return sculler.Session
function M.get()
  if M.session and not M.session.stale then
    return M.session
  end
  local ok, failure
  if queue then
    ok, failure = async.await(function(resume)
      table.insert(queue, resume)
    end)
  else
    local others = {}
    queue = others
    ok, failure = pcall(open_or_create)
    queue = nil
    for _, resume in ipairs(others) do
      vim.schedule_wrap(resume)(ok, failure)
    end
  end
  return ok and M.session or error(failure, 0)
end

---@async
---@param method string
---@param params? table
---@return any
function M.request(method, params)
  return M.get():request(method, params)
end

---@param id string
---@return boolean
function M.is(id)
  return M.session ~= nil and M.session.id == id
end

---@type integer[]
local crashes = {}

---@async
function M.restart()
  crashes = {}
  config.forget()
  server.stop()
  M.get()
end

bus.on("disconnected", function(crashed)
  if not crashed then
    return
  end
  table.insert(crashes, 1, vim.uv.now())
  crashes[MAX_CRASHES + 1] = nil
  if crashes[MAX_CRASHES] and crashes[1] - crashes[MAX_CRASHES] < CRASH_WINDOW_MS then
    return report.failure({
      message = "The server keeps stopping. Run :checkhealth sculler to see why.",
      fix = "restart",
    })
  end
  -- The requests that were open have to fail first.
  vim.schedule_wrap(async.run)(function()
    M.get()
    report.info("The server stopped, and has been restarted.")
  end)
end)

return M
