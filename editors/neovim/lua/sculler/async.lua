-- Tasks are coroutines. A function marked `@async` can be called only inside one.
local report = require("sculler.report")

local M = {}

---@param failure any
---@return any
local function traced(failure)
  return type(failure) == "string" and debug.traceback(failure, 2) or failure
end

---Starts a task, and tells the user if it fails.
---@param task async fun(...: any)
---@param ... any
function M.run(task, ...)
  coroutine.wrap(function(...)
    local ok, failure = xpcall(task, traced, ...)
    if not ok then
      report.failure(failure)
    end
  end)(...)
end

---@param task async fun(...: any)
---@param ... any
---@return async fun()
function M.bound(task, ...)
  local arguments = vim.F.pack_len(...)
  ---@async
  return function()
    task(vim.F.unpack_len(arguments))
  end
end

---Returns what `resume` is first called with.
---@async
---@param start fun(resume: fun(...: any))
---@return any ...
function M.await(start)
  local task, suspended, results = coroutine.running(), false, nil
  start(function(...)
    if not results then
      results = vim.F.pack_len(...)
      if suspended then
        assert(coroutine.resume(task))
      end
    end
  end)
  if not results then
    suspended = true
    coroutine.yield()
  end
  return vim.F.unpack_len(results)
end

---Waits without holding up the editor, as `vim.wait` would.
---@async
---@param milliseconds integer
---@param condition fun(): boolean
function M.wait(milliseconds, condition)
  local deadline = vim.uv.now() + milliseconds
  while not condition() and vim.uv.now() < deadline do
    M.await(function(resume)
      vim.defer_fn(resume, 20)
    end)
  end
end

---Returns a function whose calls, however many, run `task` once after the delay.
---@param milliseconds integer
---@param task async fun()
---@return fun()
function M.throttled(milliseconds, task)
  local due = false
  return function()
    if not due then
      due = true
      vim.defer_fn(function()
        due = false
        M.run(task)
      end, milliseconds)
    end
  end
end

---@async
---@generic T
---@param prompt string
---@param items T[]
---@param label fun(item: T): string
---@return T?
function M.select(prompt, items, label)
  return (
    M.await(function(resume)
      vim.ui.select(items, { prompt = prompt, format_item = label, kind = "sculler" }, resume)
    end)
  )
end

---@async
---@param prompt string
---@param entries { [1]: string, [2]: async fun() }[] Each a label and what it does.
function M.menu(prompt, entries)
  local picked = M.select(prompt, entries, function(entry)
    return entry[1]
  end)
  if picked then
    picked[2]()
  end
end

---@async
---@param prompt string
---@param options? { default?: string, completion?: string }
---@return string? text Nil if it was dismissed or left empty.
function M.input(prompt, options)
  local text = M.await(function(resume)
    vim.ui.input(vim.tbl_extend("force", { prompt = prompt }, options or {}), resume)
  end)
  return text and text:find("%S") and text or nil
end

return M
