-- Puts the server's questions about code to the editor's language servers.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")

local M = {}

local ATTACH_TIMEOUT_MS = 1000
local ANSWER_TIMEOUT_MS = 8000

---@type table<string, vim.lsp.protocol.Method.ClientToServer.Request>
local METHODS = {
  goToDefinition = "textDocument/definition",
  findReferences = "textDocument/references",
  goToImplementation = "textDocument/implementation",
  hover = "textDocument/hover",
  documentSymbol = "textDocument/documentSymbol",
  workspaceSymbol = "workspace/symbol",
}

---@alias sculler.Query { operation: string, uri?: string, position?: lsp.Position, query?: string }

---@param client vim.lsp.Client
---@param query sculler.Query
---@param buf? integer
---@return table
local function params_for(client, query, buf)
  if not buf then
    return { query = query.query or "" }
  end
  local params, position = { textDocument = { uri = vim.uri_from_bufnr(buf) } }, query.position
  if position then
    local line = vim.api.nvim_buf_get_lines(buf, position.line, position.line + 1, false)[1] or ""
    local character = vim.str_utfindex(line, client.offset_encoding, position.character, false)
    params.position = { line = position.line, character = character }
  end
  params.context = query.operation == "findReferences" and { includeDeclaration = true } or nil
  return params
end

---Flattens locations, links and trees of symbols.
---@param found table[]
---@param uri? string
---@param places sculler.Place[]
---@return sculler.Place[]
local function gather(found, uri, places)
  local top = { line = 0, character = 0 }
  for _, entry in ipairs(found) do
    local location = entry.location or entry
    local range = entry.targetSelectionRange or entry.selectionRange or location.range
    table.insert(places, {
      uri = entry.targetUri or location.uri or uri,
      range = range or { start = top, ["end"] = top },
      name = entry.name,
      kind = vim.lsp.protocol.SymbolKind[entry.kind],
    })
    gather(type(entry.children) == "table" and entry.children or {}, uri, places)
  end
  return places
end

---@param result table
---@param uri? string
---@param encoding string
---@return sculler.Place[]
local function places_in(result, uri, encoding)
  local places = gather(vim.islist(result) and result or { result }, uri, {})
  -- This reads each file's lines, open or not, and turns the columns into bytes.
  for _, item in ipairs(vim.lsp.util.locations_to_items(places, encoding)) do
    item.user_data.range = {
      start = { line = item.lnum - 1, character = item.col - 1 },
      ["end"] = { line = item.end_lnum - 1, character = item.end_col - 1 },
    }
  end
  return places
end

---@async
---@param query sculler.Query
---@return { places: sculler.Place[], text?: string }? result
---@return lsp.ResponseError? failure
function M.answer(query)
  local method, buf = METHODS[query.operation], nil
  local function able()
    return vim.tbl_filter(function(client)
      return client.name ~= "sculler"
    end, vim.lsp.get_clients({ bufnr = buf, method = method }))
  end
  if query.operation ~= "workspaceSymbol" then
    buf = query.uri and buffers.borrow(vim.uri_to_fname(query.uri))
    async.wait(ATTACH_TIMEOUT_MS, function()
      return not buf or #able() > 0
    end)
  end
  local clients = method and (buf or query.operation == "workspaceSymbol") and able() or {}
  if #clients == 0 then
    local reason = "No language server in the editor offers " .. query.operation .. " here."
    return nil, vim.lsp.rpc_response_error(vim.lsp.protocol.ErrorCodes.RequestFailed, reason)
  end

  local places, hover, open = {}, {}, #clients
  for _, client in ipairs(clients) do
    client:request(method, params_for(client, query, buf), function(_, result)
      open = open - 1
      if result and query.operation == "hover" then
        vim.list_extend(hover, vim.lsp.util.convert_input_to_markdown_lines(result.contents))
      elseif result then
        vim.list_extend(places, places_in(result, query.uri, client.offset_encoding))
      end
    end, buf)
  end
  async.wait(ANSWER_TIMEOUT_MS, function()
    return open == 0
  end)
  return { places = places, text = #hover > 0 and table.concat(hover, "\n") or nil }
end

return M
