-- From `sculler setup neovim`. Running that again replaces the next line and no other.
local binary = "sculler"

-- Sculler's plugin starts the server itself, and only needs to know where it is.
vim.g.sculler = vim.tbl_extend("keep", vim.g.sculler or {}, { binary = binary })

---@return boolean
local function has_plugin()
  -- lazy.nvim keeps a plugin off the runtime path until it is used.
  for name in pairs(vim.tbl_get(package.loaded, "lazy.core.config", "plugins") or {}) do
    if name:lower():find("sculler", 1, true) then
      return true
    end
  end
  return vim.fn.exists(":Sculler") == 2
end

---@param buffer integer
local function attach(buffer)
  if has_plugin() or not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].buftype ~= "" then
    return
  end
  local folder = vim.fn.getcwd()
  vim.lsp.start({ name = "sculler", cmd = { binary, "lsp" }, root_dir = vim.fs.root(folder, ".git") or folder }, {
    bufnr = buffer,
    -- One server sees every buffer, the chat's too.
    reuse_client = function(client)
      return client.name == "sculler" and not client:is_stopped()
    end,
  })
end

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufWritePost" }, {
  group = vim.api.nvim_create_augroup("sculler-setup", {}),
  callback = function(event)
    -- By then every plugin has loaded, and the buffer has its file type.
    vim.schedule(function()
      attach(event.buf)
    end)
  end,
})
