-- Walking through the pending changes, and keeping or reverting them.
local buffers = require("sculler.editor.buffers")
local current = require("sculler.current")
local marks = require("sculler.review.marks")
local pending = require("sculler.review.pending")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

---@async
---@return sculler.PendingFile[]
local function all_files()
  local files = pending.refresh()
  if #files == 0 then
    report.refuse("There are no changes to review.")
  end
  return files
end

---@async
---@param buf integer
---@return sculler.PendingFile
function M.file_of(buf)
  local path = vim.b[buf].sculler_original_of or buffers.path(buf)
  for _, file in ipairs(all_files()) do
    if file.path == path then
      return file
    end
  end
  error({ message = "This file has no changes to review." })
end

---@async
---@param verdict "keep"|"revert"
---@param scope "hunk"|"file"|"all"
---@param range? sculler.Range Every hunk that touches it. The default is the cursor's line.
function M.decide(verdict, scope, range)
  local buf, method = buffers.active(), "review/" .. verdict
  range = range or { first = vim.fn.line("."), last = vim.fn.line(".") }
  if scope == "all" then
    all_files()
    current.request(method)
    return
  elseif scope == "hunk" and not buffers.is_file(vim.api.nvim_get_current_buf()) then
    report.refuse("Put the cursor on a change in a file.")
  end
  local file = M.file_of(buf)
  if scope == "file" or #file.hunks == 0 then
    current.request(method, { path = file.path })
    return
  end
  local hunks = vim.tbl_filter(function(hunk)
    local first, last = marks.lines_of(hunk, buf)
    return first <= range.last and range.first <= last
  end, file.hunks)
  if #hunks == 0 then
    report.refuse("There is no change here. :Sculler next goes to one.")
  end
  -- From the bottom, so that none moves the next.
  for index = #hunks, 1, -1 do
    current.request(method, { path = file.path, hunkId = hunks[index].id })
  end
end

---@async
---@return { filename: string, lnum: integer, text: string }[]
local function places()
  local list = {}
  for _, file in ipairs(all_files()) do
    if #file.hunks == 0 then
      table.insert(list, { filename = file.path, lnum = 1, text = file.status })
    end
    local buf = buffers.find(file.path)
    for _, hunk in ipairs(file.hunks) do
      local line = buf and marks.lines_of(hunk, buf) or hunk.start + 1
      table.insert(list, { filename = file.path, lnum = line, text = ("+%d -%d"):format(hunk.count, #hunk.removed) })
    end
  end
  table.sort(list, function(a, b)
    return a.filename < b.filename or a.filename == b.filename and a.lnum < b.lnum
  end)
  return list
end

---Goes to the next or the previous hunk, across files and round the end.
---@async
---@param forward boolean
function M.jump(forward)
  local path, line = buffers.path(0), vim.fn.line(".")
  local list = forward and places() or vim.iter(places()):rev():totable()
  local target = vim.iter(list):find(function(place)
    if place.filename ~= path then
      return (place.filename > path) == forward
    end
    return place.lnum ~= line and (place.lnum > line) == forward
  end) or list[1]
  buffers.show(target.filename, target.lnum)
end

---Lists every hunk in the quickfix window.
---@async
function M.list()
  local items = places()
  vim.fn.setqflist({}, " ", { title = "Sculler: " .. text.count(#items, "change"), items = items })
  buffers.show(items[1].filename, items[1].lnum)
  vim.cmd("belowright copen | wincmd p")
end

return M
