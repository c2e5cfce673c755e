-- The chat's column of windows: the transcript, the panel when it has rows, and the input.
local config = require("sculler.config")

local M = {}

local MIN_INPUT_HEIGHT, MAX_INPUT_HEIGHT, MIN_WIDTH = 3, 12, 36

---@type { transcript?: integer, panel?: integer, input?: integer }
M.windows = {}

local STYLE = {
  number = false,
  relativenumber = false,
  signcolumn = "no",
  foldcolumn = "0",
  foldenable = false,
  statuscolumn = " ",
  colorcolumn = "",
  cursorline = false,
  list = false,
  spell = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  smoothscroll = true,
  scrolloff = 0,
  conceallevel = 2,
  concealcursor = "nc",
  fillchars = "eob: ",
  winfixbuf = true,
  winfixwidth = true,
}

---@param win integer
---@param extra? table<string, any>
function M.style(win, extra)
  for name, value in pairs(vim.tbl_extend("force", STYLE, extra or {})) do
    vim.wo[win][0][name] = value
  end
end

---@return boolean
function M.is_visible()
  return vim.list_contains(vim.api.nvim_tabpage_list_wins(0), M.windows.transcript)
end

---@return integer[]
local function other_splits()
  return vim.tbl_filter(function(win)
    return not vim.tbl_contains(M.windows, win) and vim.api.nvim_win_get_config(win).relative == ""
  end, vim.api.nvim_tabpage_list_wins(0))
end

function M.close()
  local windows = M.windows
  M.windows = {}
  for _, win in pairs(windows) do
    if vim.api.nvim_win_is_valid(win) and not pcall(vim.api.nvim_win_close, win, true) then
      -- The last window cannot be closed.
      vim.cmd.new()
      vim.api.nvim_win_close(win, true)
    end
  end
end

---Puts a rule, or a blank, in place of the window's status line. A global status line is left to the user.
---@param win integer
---@param is_rule boolean
local function replace_status_line(win, is_rule)
  if vim.o.laststatus ~= 3 then
    vim.wo[win][0].statusline = is_rule and "%#WinSeparator#%=" or " "
    vim.wo[win][0].fillchars = STYLE.fillchars .. (is_rule and ",stl:─,stlnc:─" or "")
  end
end

---@param transcript integer
---@param input integer
function M.open(transcript, input)
  if M.is_visible() then
    return
  end
  M.close()
  local options = config.get()
  local width = math.floor(options.width <= 1 and math.max(vim.o.columns * options.width, MIN_WIDTH) or options.width)
  local top = vim.api.nvim_open_win(transcript, false, { split = options.side, win = -1, width = width })
  local bottom = vim.api.nvim_open_win(input, false, { split = "below", win = top, height = MIN_INPUT_HEIGHT + 1 })
  M.windows = { transcript = top, input = bottom }
  M.style(top)
  M.style(bottom, { winfixheight = true, conceallevel = 0 })
  replace_status_line(top, true)
  replace_status_line(bottom, false)
end

---Gives the panel and the input the room that their text needs.
---@param panel sculler.Canvas
function M.fit(panel)
  local windows = M.windows
  if not M.is_visible() or not vim.api.nvim_win_is_valid(windows.input) or vim.fn.getcmdwintype() ~= "" then
    return
  end
  local win = windows.panel and vim.api.nvim_win_is_valid(windows.panel) and windows.panel or nil
  if win and #panel.rows == 0 then
    if win == vim.api.nvim_get_current_win() then
      vim.api.nvim_set_current_win(windows.input)
    end
    vim.api.nvim_win_close(win, true)
    win = nil
  elseif not win and #panel.rows > 0 and vim.api.nvim_win_get_height(windows.transcript) > 4 then
    win = vim.api.nvim_open_win(panel.buf, false, { split = "below", win = windows.transcript, height = 1 })
    M.style(win, { winfixheight = true, wrap = false, winbar = "" })
    replace_status_line(win, true)
  end
  windows.panel = win
  local typed = vim.api.nvim_win_text_height(windows.input, {}).all
  vim.api.nvim_win_set_height(windows.input, math.min(math.max(typed, MIN_INPUT_HEIGHT), MAX_INPUT_HEIGHT) + 1)
  if win then
    local height = math.min(#panel.rows, math.floor(vim.o.lines / 3))
    vim.api.nvim_win_set_height(win, height)
    if win ~= vim.api.nvim_get_current_win() then
      -- What the next prompt carries is at the bottom.
      vim.api.nvim_win_call(win, function()
        vim.fn.winrestview({ topline = #panel.rows - height + 1, lnum = #panel.rows })
      end)
    end
  end
end

---@param group integer
function M.track(group)
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    callback = function(event)
      local windows, win = M.windows, tonumber(event.match)
      if win == windows.transcript or win == windows.input then
        vim.schedule(function()
          if M.windows == windows then
            M.close()
          end
        end)
      end
    end,
  })
  -- Quitting the last file quits, as it would without the chat.
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    callback = function()
      if M.is_visible() and vim.deep_equal(other_splits(), { vim.api.nvim_get_current_win() }) then
        M.close()
      end
    end,
  })
end

return M
