-- The one `sculler lsp` process, behind Neovim's LSP client.
local async = require("sculler.async")
local bus = require("sculler.bus")
local config = require("sculler.config")
local report = require("sculler.report")

local M = {}

local PROTOCOL_VERSION = 1
local START_TIMEOUT_MS = 30000

---What answers the server's requests and notifications, by method.
---@type table<string, lsp.Handler>
M.handlers = {}

---@class sculler.Connection
---@field client? vim.lsp.Client
---@field ready boolean
---@field waiting table<function, true> Tasks that wait for the start or for an answer.

---@type sculler.Connection?
local connection

---@param message string
---@return sculler.Failure
local function needs_restart(message)
  return { message = message, fix = "restart" }
end

---@param binary string
---@param reason string
---@return sculler.Failure
local function cannot_start(binary, reason)
  return needs_restart(("`%s lsp` %s. Run :checkhealth sculler to see why."):format(binary, reason))
end

---@return string
function M.binary()
  local name = config.get().binary
  local path = vim.fn.exepath(vim.startswith(name, "~") and vim.fs.normalize(name) or name)
  if path == "" then
    local advice = "Install it with `cargo install --locked --path .` in Sculler's source folder, "
      .. 'or set `vim.g.sculler = { binary = "/path/to/sculler" }`.'
    error(needs_restart(("The program `%s` was not found. %s"):format(name, advice)))
  end
  return path
end

---@param link sculler.Connection
---@param failure? sculler.Failure
local function wake(link, failure)
  local waiting = link.waiting
  link.waiting = {}
  for resume in pairs(waiting) do
    resume(failure)
  end
end

---@param link sculler.Connection
---@param failure sculler.Failure
---@param crashed? boolean
local function drop(link, failure, crashed)
  if connection ~= link then
    return
  end
  connection = nil
  if link.client and not link.client:is_stopped() then
    link.client:stop(not link.ready)
  end
  if link.ready then
    bus.emit("disconnected", crashed or false)
  end
  wake(link, failure)
end

---@param link sculler.Connection
---@return table<string, lsp.Handler>
local function handlers_for(link)
  return vim.tbl_map(function(handler)
    return function(...)
      if connection == link then
        return handler(...)
      end
      return nil, vim.lsp.rpc_response_error(vim.lsp.protocol.ErrorCodes.RequestFailed, "The editor has disconnected.")
    end
  end, M.handlers)
end

---@param link sculler.Connection
---@param binary string
---@param code integer
---@param signal integer
local function on_exit(link, binary, code, signal)
  local crashed = (code ~= 0 or signal ~= 0) and vim.v.exiting == vim.NIL
  local reason = signal ~= 0 and "was ended by signal " .. signal or "exited with code " .. code
  drop(link, link.ready and { message = "The server " .. reason .. "." } or cannot_start(binary, reason), crashed)
end

---Keeps two failures from Neovim's client. It would meet a refused `initialize` with a Lua error, and a crash with a
---hit-enter prompt, which holds up the restart and swallows a key.
---@param link sculler.Connection
---@param binary string
---@return fun(dispatchers: vim.lsp.rpc.Dispatchers): vim.lsp.rpc.PublicClient
local function launcher(link, binary)
  return function(dispatchers)
    local env = config.get().env
    local quiet = vim.tbl_extend("force", dispatchers, {
      on_exit = function(code, signal)
        dispatchers.on_exit(0, 0)
        vim.schedule_wrap(on_exit)(link, binary, code, signal)
      end,
    })
    local rpc = vim.lsp.rpc.start({ binary, "lsp" }, quiet, { env = next(env) and env or nil })
    local function request(method, params, callback, ...)
      return rpc.request(method, params, function(failure, ...)
        if failure and method == "initialize" then
          return drop(link, needs_restart(failure.message))
        end
        callback(failure, ...)
      end, ...)
    end
    return setmetatable({ request = request }, { __index = rpc })
  end
end

---@return sculler.Connection
local function start()
  local binary = M.binary()
  local link = { ready = false, waiting = {} } ---@type sculler.Connection
  local id = vim.lsp.start({
    name = "sculler",
    cmd = launcher(link, binary),
    root_dir = vim.fn.getcwd(),
    handlers = handlers_for(link),
    init_options = {
      sculler = {
        version = PROTOCOL_VERSION,
        chat = true,
        dialogs = true,
        save = true,
        diagnostics = true,
        query = true,
      },
    },
    before_init = function(params)
      params.capabilities = {
        general = { positionEncodings = { "utf-8" } },
        textDocument = { synchronization = { didSave = true } },
        workspace = { applyEdit = true, workspaceFolders = true, workspaceEdit = { documentChanges = true } },
      }
    end,
    on_init = function(client)
      -- `:lsp restart` starts a copy that nothing would use.
      if connection ~= link then
        return client:stop()
      end
      link.ready = true
      report.set_obstacle(nil)
      bus.emit("connected")
      wake(link)
    end,
  }, {
    attach = false,
    silent = true,
    reuse_client = function()
      return false
    end,
  })
  link.client = id and vim.lsp.get_client_by_id(id) or error(cannot_start(binary, "could not be run"))
  vim.defer_fn(function()
    if not link.ready then
      drop(link, cannot_start(binary, "does not answer"))
    end
  end, START_TIMEOUT_MS)
  return link
end

---@async
---@param link sculler.Connection
---@param send? fun(resume: function)
---@return any
local function await(link, send)
  local failure, result = async.await(function(resume)
    link.waiting[resume] = true
    if send then
      send(resume)
    end
  end)
  if failure then
    error(failure)
  end
  return result
end

---@async
---@return sculler.Connection
local function connect()
  connection = connection or start()
  local link = connection
  if not link.ready then
    await(link)
  end
  return link
end

---Starts the server if need be. A failure is raised as a `sculler.Failure`.
---@async
---@param method string Without "sculler/".
---@param params table
---@return any
function M.request(method, params)
  local link = connect()
  bus.emit("requesting")
  return await(link, function(resume)
    -- If this cannot be sent the process has gone, and its exit fails the request.
    link.client:request("sculler/" .. method --[[@as any]], params, function(failure, result)
      link.waiting[resume] = nil
      resume(failure, result)
    end)
  end)
end

---@return vim.lsp.Client?
function M.client()
  return connection and connection.ready and connection.client or nil
end

---Does nothing while the server is not running.
---@param method string
---@param params table
function M.notify(method, params)
  local client = M.client()
  if client then
    client:notify(method --[[@as any]], params)
  end
end

---@async
---@param path string
function M.add_folder(path)
  local folders, uri = assert(connect().client.workspace_folders), vim.uri_from_fname(path)
  for _, folder in ipairs(folders) do
    if folder.uri == uri then
      return
    end
  end
  table.insert(folders, { uri = uri, name = path })
  M.notify("workspace/didChangeWorkspaceFolders", { event = { added = { folders[#folders] }, removed = {} } })
end

---Returns once the process has let go of its sessions.
---@async
function M.stop()
  local client = connection and connection.client
  if connection and client then
    drop(connection, { message = "The server was stopped." })
    async.wait(5000, function()
      return vim.lsp.get_client_by_id(client.id) == nil
    end)
    client.rpc.terminate()
  end
end

return M
