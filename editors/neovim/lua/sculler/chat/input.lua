-- The input's keys and its placeholder.
local async = require("sculler.async")
local bus = require("sculler.bus")
local completion = require("sculler.chat.completion")
local current = require("sculler.current")
local draft = require("sculler.chat.draft")
local keys = require("sculler.chat.keys")
local prompt = require("sculler.prompt")

local M = {}

local namespace = vim.api.nvim_create_namespace("sculler.input")

---@param key string
local function press(key)
  vim.api.nvim_feedkeys(vim.keycode(key), "in", false)
end

function M.draw_placeholder()
  local buf, session = draft.buffer(), current.session
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  if draft.text() ~= "" then
    return
  end
  local placeholder = keys.hints({ "send", "send" }, { "newline", "new line" }, { "help", "help" })
  if session and session.busy then
    placeholder = keys.hints({ "send", "steer" }, { "queue", "queue" }, { "cancel", "stop" })
  end
  if session and #session.asks > 0 then
    placeholder = "Choose in Normal mode here, or :Sculler answer"
  end
  vim.api.nvim_buf_set_extmark(
    buf,
    namespace,
    0,
    0,
    { virt_text = { { placeholder, "ScullerMuted" } }, virt_text_pos = "overlay" }
  )
end

---@param buf integer
---@param on_send fun()
function M.attach(buf, on_send)
  for action, delivery in pairs({ send = "steer", queue = "queue" }) do
    ---@async
    keys.map(buf, { "n", "i" }, action, function()
      if completion.has_selection() then
        return press("<C-y>")
      elseif vim.fn.pumvisible() == 1 then
        vim.fn.complete(vim.fn.col("."), {})
      end
      on_send()
      prompt.send_draft(delivery)
    end)
  end
  keys.map(buf, "i", "newline", async.bound(press, "<CR>"))
  ---@async
  keys.map(buf, "i", "cancel", function()
    if current.session and current.session:is_working() then
      prompt.cancel()
    else
      vim.cmd.stopinsert()
    end
  end)
  vim.keymap.set("i", "<Tab>", function()
    return vim.fn.pumvisible() == 1 and "<C-n>" or "<Tab>"
  end, { buffer = buf, expr = true, desc = "Sculler: next completion" })
  completion.attach(buf)
  vim.api.nvim_create_autocmd({ "TextChanged", "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      M.draw_placeholder()
      bus.emit("state")
    end,
  })
end

return M
