-- Markdown as rows. It is cut into paragraphs and code blocks, so that a new word colours only its own again.
local syntax = require("sculler.chat.syntax")
local text = require("sculler.text")

local M = {}

---@param rows sculler.Row[]
---@param lines string[]
---@param language string
---@param look string
---@param fill? string
local function add(rows, lines, language, look, fill)
  local highlighter = syntax.highlighter(language, lines)
  for index, line in ipairs(lines) do
    local function highlight()
      return highlighter(index)
    end
    table.insert(rows, { text = line, highlight = highlight, look = look, fill = fill })
  end
end

---@param rows sculler.Row[]
---@param lines string[]
---@param language string
---@param unfinished? boolean
---@return sculler.Row[] rows
function M.add_code(rows, lines, language, unfinished)
  add(rows, lines, language, language .. (unfinished and "…" or ""), "ScullerCode")
  return rows
end

---@param line string
---@return sculler.Row
local function fence_row(line)
  local spans =
    { { from = 0, to = #line, group = "ScullerMuted" }, { from = 0, to = #line:match("^%s*[`~]+"), conceal = "" } }
  return { text = line, spans = spans, look = "fence", fill = "ScullerCode" }
end

---@param line string
---@return string? fence
---@return string language
local function opening(line)
  local fence, info = line:match("^%s*(```+)([^`]*)$")
  if not fence then
    fence, info = line:match("^%s*(~~~+)(.*)$")
  end
  return fence, fence and info:match("^%s*([^%s,:{]*)") or ""
end

---@param content string
---@return sculler.Row[]
function M.rows(content)
  local rows, piece = {}, {}
  local fence, language ---@type string?, string
  local function end_prose()
    add(rows, piece, "markdown", table.concat(piece, "\n"))
    piece = {}
  end
  for _, line in ipairs(text.lines(vim.trim(content))) do
    if fence and line:find("^%s*" .. fence .. "+%s*$") then
      table.insert(M.add_code(rows, piece, language), fence_row(line))
      fence, piece = nil, {}
    elseif fence then
      table.insert(piece, line)
    else
      fence, language = opening(line)
      if fence or piece[#piece] == "" and line:find("^%S") then
        end_prose()
      end
      table.insert(fence and rows or piece, fence and fence_row(line) or line)
    end
  end
  if fence then
    return M.add_code(rows, piece, language, true)
  end
  end_prose()
  return rows
end

return M
