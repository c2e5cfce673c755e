-- Connects the modules. It is loaded by the first command, never at start-up.
local Session = require("sculler.session")
local async = require("sculler.async")
local buffers = require("sculler.editor.buffers")
local bus = require("sculler.bus")
local diagnostics = require("sculler.editor.diagnostics")
local edits = require("sculler.editor.edits")
local highlights = require("sculler.highlights")
local server = require("sculler.server")

local group = vim.api.nvim_create_augroup("sculler", {})

for method, handler in pairs({
  ["sculler/event"] = Session.receive,
  ["workspace/applyEdit"] = edits.apply,
  ["sculler/editor/save"] = edits.save,
  ["sculler/editor/diagnostics"] = diagnostics.collect,
  ["sculler/editor/query"] = require("sculler.editor.query").answer,
}) do
  ---@async
  server.handlers[method] = function(_, params)
    return handler(params)
  end
end

highlights.define()
vim.api.nvim_create_autocmd("ColorScheme", { group = group, callback = highlights.define })

-- Commands write to the disk, and Neovim would notice only on regaining focus.
local refresh_buffers = async.throttled(20, function()
  vim.iter(buffers.files()):each(buffers.refresh)
end)
bus.on("event", function(event)
  local call = event.type == "item" and event.item.type == "call" and event.item
  if
    event.type == "changes"
    or event.type == "turnEnded"
    or call and (call.status == "done" or call.status == "failed")
  then
    refresh_buffers()
  end
end)

diagnostics.track(group)
require("sculler.editor.documents").track(group)
require("sculler.editor.focus").track(group)
require("sculler.review.pending").track(group)
require("sculler.chat").track(group)
require("sculler.inline").track()
require("sculler.alerts").track()
