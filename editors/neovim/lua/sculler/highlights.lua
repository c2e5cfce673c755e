local M = {}

local LINKS = {
  Title = "Title",
  Muted = "Comment",
  Key = "Special",
  Prompt = "CursorLine",
  PromptMark = "Function",
  Code = "CursorLine",
  Tool = "Function",
  Running = "DiagnosticInfo",
  Done = "DiagnosticOk",
  Warning = "DiagnosticWarn",
  Error = "DiagnosticError",
  Ask = "DiagnosticWarn",
  Added = "Added",
  Removed = "Removed",
  AddedLine = "DiffAdd",
  Editing = "DiffChange",
}

---DiffDelete is made for filler lines, and in many colour schemes text in it cannot be read.
---@return vim.api.keyset.highlight
local function removed_line()
  local background = vim.api.nvim_get_hl(0, { name = "Normal", link = false }).bg
    or vim.o.background == "light" and 0xffffff
    or 0x000000
  local function tinted(shift, red)
    return math.floor(0.75 * (math.floor(background / 2 ^ shift) % 256) + 0.25 * red)
  end
  local colour = ("#%02x%02x%02x"):format(tinted(16, 240), tinted(8, 60), tinted(0, 70))
  return { bg = colour, ctermfg = "Red", default = true }
end

function M.define()
  vim.api.nvim_set_hl(0, "ScullerRemovedLine", removed_line())
  for name, link in pairs(LINKS) do
    vim.api.nvim_set_hl(0, "Sculler" .. name, { link = link, default = true })
  end
end

return M
