-- This is all that runs at start-up, so it requires nothing.
if vim.g.loaded_sculler then
  return
end
vim.g.loaded_sculler = true

vim.api.nvim_create_user_command("Sculler", function(call)
  if vim.fn.has("nvim-0.11") == 0 then
    return vim.notify("Sculler needs Neovim 0.11 or later.", vim.log.levels.ERROR)
  end
  require("sculler.command").run(call)
end, {
  desc = "The Sculler coding agent",
  nargs = "*",
  range = true,
  complete = function(lead, line, column)
    return require("sculler.command").complete(lead, line:sub(1, column))
  end,
})

---@param mode string
---@param words string
---@param prefix string
local function plug(mode, words, prefix)
  local name = "<Plug>(sculler-" .. words:gsub(" ", "-") .. ")"
  vim.api.nvim_set_keymap(mode, name, prefix .. "Sculler " .. words .. "<CR>", { noremap = true, silent = true })
end

-- stylua: ignore
for _, words in ipairs({
  "toggle", "open", "cancel", "answer", "edit", "attach", "diagnostics", "review", "diff", "next", "previous",
  "keep", "keep file", "keep all", "revert", "revert file", "revert all",
  "undo", "redo", "rewind", "new", "sessions", "agent", "model", "effort",
}) do
  plug("n", words, "<Cmd>")
end
plug("x", "edit", ":")
plug("x", "attach", ":")
