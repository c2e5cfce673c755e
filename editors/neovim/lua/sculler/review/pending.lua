-- The current session's changes that are neither kept nor reverted.
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local current = require("sculler.current")
local marks = require("sculler.review.marks")

local M = {}

---@type sculler.PendingFile[]
M.files = {}

---@type table<string, sculler.PendingFile>
M.by_path = {}

local latest_request = 0

---@async
---@return sculler.PendingFile[]
function M.refresh()
  latest_request = latest_request + 1
  local request = latest_request
  local files = current.request("review/list").files
  if request == latest_request then
    M.files, M.by_path = files, {}
    for _, file in ipairs(files) do
      M.by_path[file.path] = file
    end
    marks.draw(M.by_path)
    bus.emit("state")
    bus.announce("Changes", { files = #files })
  end
  return files
end

---@param group integer
function M.track(group)
  local refresh_soon = async.throttled(100, function()
    if current.session and not current.session.stale then
      M.refresh()
    end
  end)
  bus.on("loaded", refresh_soon)
  bus.on("switched", refresh_soon)
  bus.on("event", function(event, id)
    if event.type == "changes" and current.is(id) then
      refresh_soon()
    end
  end)
  -- The editor's own undo can remove a hunk, and its redo bring it back, so a buffer stays watched.
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "BufReadPost" }, {
    group = group,
    callback = function(event)
      if vim.b[event.buf].sculler_reviewed or #M.files > 0 and M.by_path[buffers.path(event.buf)] then
        vim.b[event.buf].sculler_reviewed = true
        refresh_soon()
      end
    end,
  })
end

return M
