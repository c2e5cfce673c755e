package.path = vim.fs.dirname(arg[0]) .. "/?.lua;" .. package.path
local suite = require("support.suite")
local test, same, call, edit = suite.test, suite.same, suite.call, suite.edit

--- Starts a UTF-16 language server that finds fault with the word "oops", and knows one thing.
local function start_language_server(waits_to_be_asked)
  local place = { line = 1, character = 3 }
  local range = { start = place, ["end"] = place }
  local location = { uri = vim.uri_from_fname(vim.fs.abspath("a.txt")), range = range }
  local results = {
    initialize = {
      capabilities = {
        textDocumentSync = 1,
        completionProvider = {},
        definitionProvider = true,
        hoverProvider = true,
        documentSymbolProvider = true,
        workspaceSymbolProvider = true,
        diagnosticProvider = waits_to_be_asked and { interFileDependencies = false } or nil,
      },
    },
    ["textDocument/definition"] = location,
    ["textDocument/hover"] = { contents = { kind = "markdown", value = "A thing of note" } },
    ["textDocument/documentSymbol"] = {
      { name = "Outer", kind = 5, range = range, children = { { name = "inner", kind = 6, range = range } } },
    },
    ["workspace/symbol"] = { { name = "FarThing", kind = 12, location = location } },
  }
  local function serve(dispatchers)
    local reports = {}
    local function publish(uri, text)
      local found = text:find("oops") and { { range = range, severity = 1, message = text:match("oops%S*") .. "?" } }
      reports[uri] = { kind = "full", items = found or {} }
      if not waits_to_be_asked then
        dispatchers.notification("textDocument/publishDiagnostics", { uri = uri, diagnostics = found or {} })
      end
    end
    return {
      request = function(method, params, answer)
        _G.asked_at = params and params.position
        vim.schedule(function()
          local result = method == "textDocument/diagnostic" and reports[params.textDocument.uri] or results[method]
          answer(nil, vim.deepcopy(result))
        end)
        return true, 1
      end,
      notify = function(method, params)
        if method == "textDocument/didOpen" or method == "textDocument/didChange" then
          local document = params.textDocument
          vim.schedule_wrap(publish)(document.uri, document.text or params.contentChanges[1].text)
        end
        return true
      end,
      is_closing = function()
        return false
      end,
      terminate = function() end,
    }
  end
  vim.lsp.config("words", { cmd = serve, filetypes = { "text" }, root_markers = { ".git" } })
  vim.lsp.enable("words")
end

local function setting()
  local names = vim.tbl_map(function(client)
    return client.name
  end, vim.lsp.get_clients({ bufnr = 1 }))
  return { names, vim.bo[1].omnifunc, #vim.api.nvim_buf_get_keymap(1, "n") }
end

local ALONE = { { "words" }, "v:lua.vim.lsp.omnifunc", 1 }

local function open_with_server(editor, world, waits_to_be_asked)
  world:write("a.txt", "🌍 use thing\n🌍 thing is here\n")
  editor:lua(start_language_server, waits_to_be_asked)
  editor:edit("a.txt")
  editor:expect_lua(ALONE, setting)
end

test("a file's language server is left alone, and answers the model", function(editor, world)
  open_with_server(editor, world)
  local function ask(operation, expected)
    editor:turn(operation, call("lsp", { operation = operation, filePath = "a.txt", line = 1, query = "thing" }))
    editor:sees("model", expected)
  end
  ask("goToDefinition", "a.txt:2: 🌍 thing is here")
  same({ line = 0, character = 7 }, editor:lua("return asked_at"))
  ask("hover", "A thing of note")
  ask("documentSymbol", "inner")
  ask("workspaceSymbol", "FarThing")
  ask("findReferences", "No language server in the editor offers findReferences")
  same(ALONE, editor:lua(setting))
end)

test("the model hears of the errors that it makes, in open and closed files", function(editor, world)
  world:write("closed.txt", "fine\nsecond line\n")
  open_with_server(editor, world)
  editor:turn("Break this", edit("a.txt", "use", "oops-open"))
  editor:sees("model", "oops-open?")
  editor:turn("Break that", edit("closed.txt", "fine", "oops-closed"))
  editor:sees("model", "oops-closed?")
  editor:turn("Mend that", edit("closed.txt", "oops-closed", "mended"))
  same("mended\nsecond line\n", world:read("closed.txt"))
  same(0, editor:lua("return vim.fn.buflisted('closed.txt')"))
end)

test("a server that waits to be asked is asked about a file that is in no window", function(editor, world)
  world:write("closed.txt", "oops-already\nsecond line\n")
  open_with_server(editor, world, true)
  editor:turn("Check that", call("lsp", { operation = "diagnostics", filePath = "closed.txt" }))
  editor:sees("model", "oops-already?")
  same({}, editor:lua("return vim.diagnostic.get()"))
end)

test("the model knows the active file, also from the chat", function(editor, world)
  world:write("in-view.txt", "one\n")
  editor:edit("in-view.txt")
  editor:turn("Where am I?")
  editor:sees("model", "in-view.txt")
end)

suite.finish()
