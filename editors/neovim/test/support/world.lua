-- A scratch home, a workspace and a scripted model.
local World = {}
World.__index = World

World.plugin = vim.fs.normalize(vim.fs.abspath(debug.getinfo(1, "S").source:sub(2)) .. "/../../..")
World.repository = vim.fs.normalize(World.plugin .. "/../..")

function World.new()
  -- Not under the system's temporary folder, which commands may write to.
  local base = World.repository .. "/target/tmp"
  vim.fn.mkdir(base, "p")
  local root = vim.uv.fs_realpath(assert(vim.uv.fs_mkdtemp(base .. "/neovim-XXXXXX")))
  local self = setmetatable({ root = root, home = root .. "/home", workspace = root .. "/work" }, World)
  -- Without this the workspace would count as part of the repository that the tests run in.
  vim.fn.mkdir(self.workspace .. "/.git", "p")
  self.model = vim.system({ "node", World.plugin .. "/../support/model.mjs" }, {
    stdin = true,
    stdout = function(_, data)
      self.url = self.url or data and vim.trim(data)
    end,
  })
  assert(vim.wait(60000, function()
    return self.url ~= nil
  end, 10))
  self.env =
    vim.tbl_extend("force", self:call("GET", "/env"), { HOME = self.home, PATH = vim.env.PATH, LANG = "C.UTF-8" })
  self:configure({})
  return self
end

function World:call(method, path, body)
  local command = { "curl", "-sSf", "--noproxy", "*", "-X", method, self.url .. path }
  local input = body and vim.json.encode(body)
  local result =
    vim.system(vim.list_extend(command, input and { "--data-binary", "@-" } or {}), { stdin = input }):wait()
  assert(result.code == 0, result.stderr)
  return vim.json.decode(result.stdout)
end

function World:configure(config)
  local merged = vim.tbl_deep_extend("force", self:call("GET", "/config"), config)
  self:write("../home/.config/sculler/sculler.json", vim.json.encode(merged))
end

function World:script(...)
  self:call("POST", "/script", { ... })
end

function World:open(gate)
  self:call("POST", "/open/" .. gate)
end

--- Every string in the model's latest request.
function World:last_request()
  local strings = {}
  local function collect(value)
    if type(value) == "table" then
      vim.tbl_map(collect, value)
    elseif type(value) == "string" then
      table.insert(strings, value)
    end
  end
  collect((table.remove(self:call("GET", "/requests")) or {}).messages)
  return table.concat(strings, "\n")
end

function World:path(name)
  return vim.fs.normalize(self.workspace .. "/" .. name)
end

function World:write(name, content)
  vim.fn.mkdir(vim.fs.dirname(self:path(name)), "p")
  local file = assert(io.open(self:path(name), "wb"))
  file:write(content)
  file:close()
end

function World:read(name)
  return vim.uv.fs_stat(self:path(name)) and vim.fn.readblob(self:path(name)) or nil
end

function World:close()
  self.model:write(nil)
  self.model:wait(10000)
  vim.fn.delete(self.root, "rf")
end

return World
