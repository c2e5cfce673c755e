-- Changes some lines from one instruction, without the chat.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local current = require("sculler.current")
local report = require("sculler.report")
local text = require("sculler.text")

local M = {}

local namespace = vim.api.nvim_create_namespace("sculler.inline")

---What takes each edit's mark away, by the id of its input.
---@type table<string, function>
local unmarkers = {}

---@param buf integer
---@param range sculler.Range
---@return integer
local function mark(buf, range)
  return vim.api.nvim_buf_set_extmark(buf, namespace, range.first - 1, 0, {
    end_row = range.last - 1,
    line_hl_group = "ScullerEditing",
    virt_text = { { "  ● Sculler", "ScullerRunning" } },
  })
end

---@async
---@param buf integer
---@param id integer The mark, which follows the lines while the user types the instruction.
---@param instruction? string
---@return string? input_id
local function submit(buf, id, instruction)
  instruction = instruction or async.input("Edit: ")
  if not instruction then
    return nil
  end
  local session = current.get()
  local first, _, details = unpack(vim.api.nvim_buf_get_extmark_by_id(buf, namespace, id, { details = true }))
  return session:request("session/inlineEdit", {
    path = vim.api.nvim_buf_get_name(buf),
    firstLine = first + 1,
    lastLine = assert(details).end_row + 1,
    instruction = instruction,
  }).inputId
end

---@async
---@param range sculler.Range
---@param instruction? string
function M.edit(range, instruction)
  local buf = vim.api.nvim_get_current_buf()
  if not buffers.is_file(buf) then
    report.refuse("An inline edit needs a buffer with a file name.")
  end
  local id = mark(buf, range)
  local function unmark()
    pcall(vim.api.nvim_buf_del_extmark, buf, namespace, id)
  end
  local ok, result = pcall(submit, buf, id, instruction)
  if ok and result then
    unmarkers[result] = unmark
    return
  end
  unmark()
  if not ok then
    error(result, 0)
  end
end

---@param ids string[]
---@return boolean any
local function finish(ids)
  local any = false
  for _, id in ipairs(ids) do
    if unmarkers[id] then
      unmarkers[id]()
      unmarkers[id], any = nil, true
    end
  end
  return any
end

function M.track()
  bus.on("event", function(event, id)
    if event.type == "turnEnded" and finish(event.inputIds) and event.outcome == "done" and current.is(id) then
      local last = current.session.items[#current.session.items]
      report.info(last and last.type == "text" and text.headline(last.text, vim.o.columns - 25) or "Done.")
    elseif event.type == "busy" and not event.busy and current.is(id) then
      -- An edit that was withdrawn has no turn to end.
      finish(vim.tbl_keys(unmarkers))
    end
  end)
  bus.on("disconnected", function()
    finish(vim.tbl_keys(unmarkers))
  end)
end

return M
