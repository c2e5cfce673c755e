-- Sends the open files' text to the server.
--
-- The client is attached to no buffer. Attaching would run the user's LspAttach mappings in files that have no language
-- server, and put a second position encoding beside the real server's.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local server = require("sculler.server")

local M = {}

---The first five fields describe the text that the server has.
---@class sculler.Document
---@field uri string
---@field version integer
---@field line_count integer
---@field newline string
---@field terminated boolean
---@field change? { head: integer, tail: integer } How many lines at each end are still the same.

---@type table<integer, sculler.Document>
local documents = {}

local NEWLINES = { unix = "\n", dos = "\r\n", mac = "\r" }

---Whether the text ends with a newline. An empty file does not, though its buffer has a line.
---@param buf integer
---@return boolean
function M.is_terminated(buf)
  local is_empty = vim.api.nvim_buf_line_count(buf) == 1
    and vim.api.nvim_buf_get_offset(buf, 1) <= 1
    and vim.api.nvim_buf_call(buf, vim.fn.wordcount).bytes == 0
  return vim.bo[buf].endofline and not is_empty
end

---Records the buffer's present shape, and returns its text from line `head` on, less the last `tail` lines.
---@param buf integer
---@param document sculler.Document
---@param head integer
---@param tail integer
---@return string
local function take(buf, document, head, tail)
  document.version, document.change = document.version + 1, nil
  document.line_count = vim.api.nvim_buf_line_count(buf)
  document.newline, document.terminated = NEWLINES[vim.bo[buf].fileformat], M.is_terminated(buf)
  local lines = vim.api.nvim_buf_get_lines(buf, head, document.line_count - tail, true)
  if tail > 0 or document.terminated then
    table.insert(lines, "")
  end
  return table.concat(lines, document.newline)
end

---@param buf integer
---@param document sculler.Document
local function send_change(buf, document)
  local same_ends = document.newline == NEWLINES[vim.bo[buf].fileformat] and document.terminated == M.is_terminated(buf)
  local change, edit = document.change, {}
  if same_ends and not change then
    return
  elseif same_ends and change and (change.tail > 0 or document.terminated) then
    local last = document.line_count - change.tail
    edit.range = { start = { line = change.head, character = 0 }, ["end"] = { line = last, character = 0 } }
    edit.text = take(buf, document, change.head, change.tail)
  else
    edit.text = take(buf, document, 0, 0)
  end
  local textDocument = { uri = document.uri, version = document.version }
  server.notify("textDocument/didChange", { textDocument = textDocument, contentChanges = { edit } })
end

function M.flush()
  for buf, document in pairs(documents) do
    send_change(buf, document)
  end
end

local flush_soon = async.throttled(0, M.flush)

---@param buf integer
local function close(buf)
  if documents[buf] then
    server.notify("textDocument/didClose", { textDocument = { uri = documents[buf].uri } })
    documents[buf] = nil
  end
end

---@param buf integer
---@param document sculler.Document
local function watch(buf, document)
  local function touch(head, tail)
    local change = document.change or { head = head, tail = tail }
    document.change = { head = math.min(change.head, head), tail = math.min(change.tail, tail) }
    flush_soon()
  end
  vim.api.nvim_buf_attach(buf, false, {
    on_lines = function(_, _, _, first, _, last)
      if documents[buf] ~= document then
        return true
      end
      -- Emptying a buffer reports no lines left, though one is.
      touch(
        first,
        first + last == 0 and vim.api.nvim_buf_line_count(buf) == 1 and 0 or vim.api.nvim_buf_line_count(buf) - last
      )
    end,
    on_reload = function()
      touch(0, 0)
    end,
    on_detach = function()
      if documents[buf] == document then
        close(buf)
      end
    end,
  })
end

---@param buf integer
local function open(buf)
  local is_text = server.client() and buffers.is_file(buf) and not vim.bo[buf].binary and not buffers.is_borrowed(buf)
  local uri = is_text and vim.uri_from_bufnr(buf) or nil
  if documents[buf] and documents[buf].uri ~= uri then
    close(buf)
  end
  if uri and not documents[buf] then
    local document = { uri = uri, version = 0, line_count = 0, newline = "", terminated = false }
    documents[buf] = document
    local text = take(buf, document, 0, 0)
    server.notify("textDocument/didOpen", {
      textDocument = { uri = uri, version = document.version, languageId = vim.bo[buf].filetype, text = text },
    })
    watch(buf, document)
  end
end

---@param uri string
---@return integer? buf
---@return integer? version
function M.find(uri)
  local buf = buffers.find(vim.uri_to_fname(uri))
  if buf and documents[buf] then
    return buf, documents[buf].version
  end
end

---@param group integer
function M.track(group)
  local function open_all()
    vim.iter(buffers.files()):each(open)
  end
  bus.on("connected", open_all)
  bus.on("requesting", M.flush)
  bus.on("disconnected", function()
    documents = {}
  end)
  vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufEnter", "BufFilePost", "BufWritePost" }, {
    group = group,
    callback = function(event)
      open(event.buf)
      local document = documents[event.buf]
      if document and event.event == "BufWritePost" and not vim.bo[event.buf].modified then
        send_change(event.buf, document)
        server.notify("textDocument/didSave", { textDocument = { uri = document.uri } })
      end
    end,
  })
end

return M
