-- Colours a piece of text on its own, so that an open fence or quote in one message cannot colour the next.
local M = {}

local MAX_LINE_BYTES = 2000

---Gives the colours of a line, from 1.
---@alias sculler.Highlighter fun(line: integer): sculler.Span[]

---Markdown's queries also hide where a link leads, which the reader should see.
local HIDDEN_NODES = { emphasis_delimiter = true, code_span_delimiter = true }

---@param language string
---@param lines string[]
---@return sculler.Highlighter
local function by_parser(language, lines)
  local source = table.concat(lines, "\n") .. "\n"
  local parser = vim.treesitter.get_string_parser(source, language)
  parser:parse(true)
  return function(line)
    local spans, row = {}, line - 1
    parser:for_each_tree(function(tree, owner)
      local query = vim.treesitter.query.get(owner:lang(), "highlights")
      if not query then
        return
      end
      for id, node in query:iter_captures(tree:root(), source, row, line) do
        local name, first, from, last, to = query.captures[id], node:range()
        if first <= row and row <= last and not name:find("^_") and not name:find("spell$") then
          table.insert(spans, {
            from = first == row and from or 0,
            to = last == row and to or #lines[line],
            group = ("@%s.%s"):format(name, owner:lang()),
            conceal = HIDDEN_NODES[node:type()] and "" or nil,
          })
        end
      end
    end)
    return spans
  end
end

---For each file type, a hidden buffer and the lines that it holds.
---@type table<string, { buf: integer, lines?: string[] }>
local benches = {}

---@param filetype string
---@param lines string[]
---@return integer
local function bench_with(filetype, lines)
  local bench = benches[filetype]
  if not bench or not vim.api.nvim_buf_is_loaded(bench.buf) then
    bench = { buf = vim.api.nvim_create_buf(false, true) }
    benches[filetype], vim.bo[bench.buf].undolevels, vim.bo[bench.buf].syntax = bench, -1, filetype
  end
  if bench.lines ~= lines then
    bench.lines = lines
    vim.api.nvim_buf_set_lines(bench.buf, 0, -1, false, lines)
  end
  return bench.buf
end

---Neovim comes with syntax files for hundreds of languages, and parsers for a handful.
---@param filetype string
---@param lines string[]
---@return sculler.Highlighter
local function by_syntax_file(filetype, lines)
  return function(line)
    local spans, previous = {}, 0
    vim.api.nvim_buf_call(bench_with(filetype, lines), function()
      for column = 1, #lines[line] do
        local id = vim.fn.synID(line, column, 1)
        if id ~= 0 and id == previous then
          spans[#spans].to = column
        elseif id ~= 0 then
          table.insert(spans, { from = column - 1, to = column, group = vim.fn.synIDattr(id, "name") })
        end
        previous = id
      end
    end)
    return spans
  end
end

---@param filetype string
---@return boolean
local function has_syntax_file(filetype)
  return #vim.api.nvim_get_runtime_file("syntax/" .. filetype .. ".vim", false) > 0
end

local ALIASES = { shell = "sh", console = "sh", ts = "typescript", ["c++"] = "cpp" }

---@param name string A language's name or file extension.
---@param lines string[]
---@return sculler.Highlighter?
local function choose(name, lines)
  if not name:find("^[%w_+-]+$") then
    return nil
  end
  local filetype = ALIASES[name]
    or has_syntax_file(name) and name
    or vim.filetype.match({ filename = "x." .. name })
    or name
  local language = vim.treesitter.language.get_lang(filetype) or filetype
  local ok, query = pcall(vim.treesitter.query.get, language, "highlights")
  if ok and query then
    return by_parser(language, lines)
  end
  return has_syntax_file(filetype) and by_syntax_file(filetype, lines) or nil
end

---Does no work until a line is asked for.
---@param name string
---@param lines string[]
---@return sculler.Highlighter
function M.highlighter(name, lines)
  local chosen ---@type sculler.Highlighter|false|nil
  return function(line)
    if #lines[line] > MAX_LINE_BYTES then
      return {}
    elseif chosen == nil then
      chosen = choose(name:lower(), lines) or false
    end
    return chosen and chosen(line) or {}
  end
end

return M
