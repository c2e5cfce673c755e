package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local World = require("support.world")
local test, same = suite.test, suite.same

local help = vim.fn.readblob(World.plugin .. "/doc/sculler.txt")

test("start-up loads no module and starts no server", function(editor)
  same(2, editor:lua("return vim.fn.exists(':Sculler')"))
  same("", editor:text("status"))
  local loaded = editor:lua(function()
    return vim.tbl_filter(function(name)
      return name:find("^sculler%.") ~= nil or name == "vim.lsp"
    end, vim.tbl_keys(package.loaded))
  end)
  same({}, loaded)
end)

test("the help has fresh tags, and names every subcommand, mapping, key and highlight", function(editor, world)
  world:write("doc/sculler.txt", help)
  vim.cmd.helptags(world:path("doc"))
  same(world:read("doc/tags"), vim.fn.readblob(World.plugin .. "/doc/tags"))
  local names = editor:lua(function()
    local found = vim.tbl_map(function(name)
      return "*:Sculler-" .. name .. "*"
    end, vim.fn.getcompletion("Sculler ", "cmdline"))
    for _, map in ipairs(vim.api.nvim_get_keymap("n")) do
      table.insert(found, map.lhs:match("^<Plug>%(sculler.*") or "")
    end
    vim.list_extend(found, vim.tbl_keys(require("sculler.config").get().keys))
    return vim.list_extend(found, vim.fn.getcompletion("Sculler", "highlight"))
  end)
  assert(#names > 80)
  same(
    {},
    vim.tbl_filter(function(name)
      return not help:find(name, 1, true)
    end, names)
  )
end)

if vim.pack then
  test("the help's vim.pack recipe installs the plugin from a git repository", function(editor, world)
    local clone = world.root .. "/clone"
    vim.fn.mkdir(clone .. "/editors", "p")
    local script = [[cp -R "$0" editors/neovim && git init -q && git add -A &&
      git -c user.name=t -c user.email=t@example.com commit -qm t]]
    same(0, vim.system({ "sh", "-c", script, World.plugin }, { cwd = clone, env = world.env }):wait().code)
    local recipe = help:match("\n(%s+vim%.pack%.add.-)\n<"):gsub("/path/to/sculler", clone)
    editor:lua("vim.fn.confirm = function() return 1 end;" .. recipe)
    editor:turn("Hello")
    editor:command("help sculler")
    editor:expect_lua("help", "return vim.bo.buftype")
  end, { uninstalled = true })
end

suite.finish()
