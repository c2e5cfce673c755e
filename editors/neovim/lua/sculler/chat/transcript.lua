-- A session's items on a canvas. An event repaints only its own item.
local Canvas = require("sculler.chat.canvas")
local async = require("sculler.async")
local bus = require("sculler.bus")
local items = require("sculler.chat.items")
local row = require("sculler.chat.row")

local FRAME_MS = 25

---@class sculler.TranscriptHooks
---@field opener fun(item: sculler.Item): sculler.Action? What opening the item does, if not folding it.
---@field footer? fun(): sculler.Row[]

---@class sculler.Transcript: sculler.TranscriptHooks
---@field canvas sculler.Canvas
---@field session? sculler.Session
---@field paint_soon fun()
---@field private heights integer[] The number of rows of each item.
---@field private footer_height integer
---@field private changed table<integer, true>|"all"
---@field private torn? boolean The last paint was cut short, as by CTRL-C.
---@field private unfolded table<string, boolean>
local Transcript = {}
Transcript.__index = Transcript

---@type table<sculler.Transcript, true>
local transcripts = setmetatable({}, { __mode = "k" })

---@param hooks sculler.TranscriptHooks
---@return sculler.Transcript
function Transcript.new(hooks)
  local self = setmetatable({ opener = hooks.opener, footer = hooks.footer, canvas = Canvas.new("chat") }, Transcript)
  self.heights, self.footer_height, self.changed, self.unfolded = {}, 0, "all", {}
  self.paint_soon = async.throttled(FRAME_MS, function()
    self:paint()
  end)
  transcripts[self] = true
  return self
end

---@param session? sculler.Session
function Transcript:show(session)
  self.session, self.changed, self.unfolded = session, "all", {}
  self:paint()
  self:scroll_to_end()
end

---@package
---@param index? integer With none, every item.
function Transcript:invalidate(index)
  if not index then
    self.changed = "all"
  elseif self.changed ~= "all" then
    self.changed[index] = true
    -- The gap above a call depends on the one before it.
    local following = self.session.items[index + 1]
    if following and following.type == "call" then
      self.changed[index + 1] = true
    end
  end
  self.paint_soon()
end

---@private
---@param index integer
---@return sculler.Row[]
function Transcript:rows_of(index)
  local item, previous = self.session.items[index], self.session.items[index - 1]
  local rows = items.rows(item, self.unfolded[item.id] or false)
  local function fold()
    self.unfolded[item.id] = not self.unfolded[item.id]
    local first = vim.fn.line(".")
    while first > 1 and self.canvas.rows[first - 1].fold == fold do
      first = first - 1
    end
    vim.fn.cursor(first, 1)
    self:invalidate(index)
    self:paint(true)
  end
  local folds = item.type == "call" or item.type == "reasoning" or item.type == "summary"
  local open = self.opener(item)
  for _, each in ipairs(rows) do
    each.fold = folds and fold or nil
    each.open = open or each.fold
  end
  local follows_a_line = previous and previous.type == "call" and item.type == "call" and self.heights[index - 1] <= 2
  if previous and #rows > 0 and not follows_a_line then
    table.insert(rows, 1, row.blank())
  end
  self.heights[index] = #rows
  return rows
end

---@private
function Transcript:paint_all()
  local rows, session = {}, self.session
  if session and session.earlier then
    local load = async.bound(session.load_earlier, session)
    rows = { row.of({ { "▴ Show earlier messages", "Key" } }, { open = load }), row.blank() }
  end
  self.heights = {}
  for index = 1, session and #session.items or 0 do
    vim.list_extend(rows, self:rows_of(index))
  end
  self.canvas:splice(0, #self.canvas.rows - self.footer_height, rows)
end

---@private
---@param changed table<integer, true>
function Transcript:paint_changed(changed)
  for index in vim.spairs(changed) do
    -- Counted from the end, where nearly all changes are.
    local offset, height = #self.canvas.rows - self.footer_height, self.heights[index] or 0
    for later = index, #self.heights do
      offset = offset - self.heights[later]
    end
    self.canvas:splice(offset, height, self:rows_of(index))
  end
end

---@param windows? integer[] The default is all that show it.
function Transcript:scroll_to_end(windows)
  for _, win in ipairs(windows or vim.fn.win_findbuf(self.canvas.buf)) do
    vim.api.nvim_win_call(win, function()
      -- `:normal` would close the input's completion menu. From the top, `winline` scrolls just far enough.
      local last = vim.fn.line("$")
      vim.fn.winrestview({ topline = 1, skipcol = 0, lnum = last, col = math.max(vim.fn.col({ last, "$" }) - 2, 0) })
      vim.fn.winline()
    end)
  end
  self.canvas:colour()
end

---A window follows the end while that is in view, unless the user has moved the cursor up in it.
---@private
---@return integer[]
function Transcript:followers()
  local last = vim.api.nvim_buf_line_count(self.canvas.buf)
  return vim.tbl_filter(function(win)
    if win == vim.api.nvim_get_current_win() then
      return vim.fn.line(".") == last and vim.fn.mode() == "n"
    end
    return vim.fn.line("w$", win) == last or vim.fn.line(".", win) == last
  end, vim.fn.win_findbuf(self.canvas.buf))
end

---@param stay? boolean Whether to leave the windows where they are.
function Transcript:paint(stay)
  if not self.canvas:exists() then
    return
  end
  local followers, changed = stay and {} or self:followers(), self.changed
  if self.torn then
    self.canvas.rows, self.footer_height, changed = {}, 0, "all"
  end
  self.changed, self.torn = {}, true
  if type(changed) == "table" then
    self:paint_changed(changed)
  else
    self:paint_all()
  end
  local footer, offset = self.footer and self.footer() or {}, #self.canvas.rows - self.footer_height
  if offset > 0 and #footer > 0 then
    table.insert(footer, 1, row.blank())
  end
  self.canvas:splice(offset, self.footer_height, footer)
  self.footer_height, self.torn = #footer, false
  self:scroll_to_end(followers)
end

---@param session sculler.Session
---@param index? integer
local function on_change(session, index)
  for transcript in pairs(transcripts) do
    if transcript.session == session then
      transcript:invalidate(index)
    end
  end
end

bus.on("item", on_change)
bus.on("loaded", on_change)

return Transcript
