-- Neovim without the plugin: only vim.lsp.start and its own keys.
package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local same, edit = suite.same, suite.edit

local CHAT = "sculler-chat-*.md"

local function test(name, body)
  suite.test(name, function(editor, world)
    editor:lua(function(binary)
      -- Neovim 0.11 only echoes a server's message, which leaves no trace to check.
      vim.lsp.handlers["window/showMessage"] = function(_, params)
        vim.notify(params.message)
      end
      vim.api.nvim_create_autocmd("BufReadPost", {
        callback = function()
          vim.lsp.start({ name = "sculler", cmd = { binary, "lsp" }, root_dir = vim.fn.getcwd() })
        end,
      })
    end, vim.env.SCULLER_BINARY)
    world:write("a.txt", "saved\n")
    editor:edit("a.txt")
    editor:expect_lua(1, "return #vim.lsp.get_clients({ bufnr = 0 })")
    body(editor, world)
  end, { uninstalled = true })
end

local function act(editor, title)
  editor:keys("<Esc>gra")
  editor:pick(title)
end

local function open_chat(editor)
  act(editor, "Sculler: Open chat")
  editor:sees(CHAT, "Type below")
end

test("a turn with an approval edits an unsaved buffer, and is undone", function(editor, world)
  world:configure({ permission = { edit = "ask" } })
  world:script({ calls = { edit("a.txt", "old", "new 🎉\nline") } }, { text = "Changed it" })
  editor:keys("o😀 old 😀<Esc>")
  open_chat(editor)
  editor:keys("GiChange it")
  act(editor, "Send")
  editor:pick("Allow once")
  editor:sees(CHAT, "Changed it\n\n<!--")
  editor:holds("a.txt", "saved\n😀 new 🎉\nline 😀")
  same("", vim.trim(editor:text(CHAT):match("%-%->(.*)")))

  editor:lua("vim.lsp.get_clients()[1]:exec_cmd({ title = '', command = 'sculler.undo' })")
  editor:holds("a.txt", "saved\n😀 old 😀")
  same("saved\n", world:read("a.txt"))
end)

test("text typed as an edit arrives is kept, though Neovim says that it applied the edit", function(editor, world)
  world:script({ calls = { edit("a.txt", "saved", "edited") } }, { text = "Changed it" })
  editor:lua(function()
    local buf, apply = vim.api.nvim_get_current_buf(), vim.lsp.util.apply_workspace_edit
    vim.lsp.util.apply_workspace_edit = function(...)
      vim.lsp.util.apply_workspace_edit = apply
      vim.api.nvim_buf_set_lines(buf, 0, 0, false, { "typed" })
      return apply(...)
    end
    local ask = { title = "", command = "sculler.ask", arguments = { { text = "Go", quiet = true } } }
    vim.lsp.get_clients()[1]:exec_cmd(ask)
  end)
  editor:holds("a.txt", "typed\nedited")
end)

test("edits fit a file with Windows line ends, a stray carriage return or no last newline", function(editor, world)
  for name, text in pairs({ ["dos.txt"] = "a\r\nold\r\n", ["stray.txt"] = "a\rb\nold\n", ["bare.txt"] = "a\nold" }) do
    world:write(name, text)
    world:script({ calls = { edit(name, "old", "new\nmore") } }, { text = "Did " .. name })
    editor:edit(name)
    editor:lua(function()
      vim.bo.fixeol = false
      vim.api.nvim_buf_set_text(0, 1, 0, 1, 0, { "😀" })
      local ask = { title = "", command = "sculler.ask", arguments = { { text = "Go", quiet = true } } }
      vim.lsp.get_clients()[1]:exec_cmd(ask)
    end)
    editor:sees("notes", "Did " .. name)
    editor:command("write")
    local expected = text:gsub("old", name == "dos.txt" and "😀new\r\nmore" or "😀new\nmore")
    editor:expect(expected, function()
      return world:read(name)
    end)
  end
end)

suite.finish()
