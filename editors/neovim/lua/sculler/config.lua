local M = {}

---@class sculler.Options
---@field binary? string
---@field env? table<string, string>
---@field side? "left"|"right"
---@field width? number
---@field keys? table<string, string|string[]|false>

---@class sculler.Config
local defaults = {
  binary = "sculler",
  ---@type table<string, string>
  env = {},
  side = "right",
  width = 0.4,
  ---@type table<string, string|string[]|false>
  keys = {
    send = "<CR>",
    queue = { "<C-q>", "<M-CR>" },
    newline = { "<C-j>", "<S-CR>" },
    -- CTRL-C is not first because, while Neovim is busy drawing, it interrupts instead of running its mapping.
    cancel = { "<C-g>", "<C-c>" },
    choose = "g",
    open = "<CR>",
    fold = { "<Tab>", "za" },
    remove = "x",
    compose = { "i", "a" },
    next_prompt = "]]",
    previous_prompt = "[[",
    close = "q",
    help = "g?",
  },
}

---@type sculler.Options
local given = {}

---@param keys any
---@return boolean
local function are_keys(keys)
  local list = type(keys) == "table" and keys or { keys }
  return keys == false or vim.iter(list):all(function(key)
    return type(key) == "string" and key ~= ""
  end)
end

---The defaults stand in for each mistaken option.
---@return sculler.Config config
---@return string[] mistakes
function M.resolve()
  local options, config, mistakes = vim.g.sculler or {}, vim.deepcopy(defaults), {}
  if type(options) ~= "table" or type(given) ~= "table" then
    return config, { "The options must be a table." }
  end
  options = vim.tbl_deep_extend("force", options, given)
  for name, value in pairs(options) do
    if defaults[name] == nil then
      table.insert(mistakes, ("There is no option `%s`."):format(name))
    elseif type(value) ~= type(defaults[name]) then
      table.insert(mistakes, ("`%s` must be a %s."):format(name, type(defaults[name])))
    elseif name == "side" and value ~= "left" and value ~= "right" then
      table.insert(mistakes, '`side` must be "left" or "right".')
    elseif name == "width" and value <= 0 then
      table.insert(mistakes, "`width` must be above 0.")
    elseif name ~= "keys" then
      config[name] = value
    end
  end
  for name, keys in pairs(type(options.keys) == "table" and options.keys or {}) do
    if defaults.keys[name] == nil then
      table.insert(mistakes, ("There is no option `keys.%s`."):format(name))
    elseif not are_keys(keys) then
      table.insert(mistakes, ("`keys.%s` must be a key, a list of keys or false."):format(name))
    else
      config.keys[name] = keys
    end
  end
  return config, mistakes
end

---@type sculler.Config?
local resolved

---@param options sculler.Options
function M.set(options)
  given, resolved = options, nil
end

---Has the next `get` read `vim.g.sculler` again.
function M.forget()
  resolved = nil
end

---@return sculler.Config
function M.get()
  if not resolved then
    local mistakes
    resolved, mistakes = M.resolve()
    if #mistakes > 0 then
      require("sculler.report").warn(table.concat(mistakes, " ") .. " See :help sculler-options.")
    end
  end
  return resolved
end

---@param action string
---@return string[]
function M.keys(action)
  local keys = M.get().keys[action] or {}
  return type(keys) == "table" and keys or { keys }
end

return M
