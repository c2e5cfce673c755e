---@meta
-- The parts of protocol/sculler.ts that the plugin reads.

---@class sculler.Envelope
---@field sessionId string
---@field seq integer
---@field event sculler.Event

---Which fields are present depends on `type`.
---@class sculler.Event
---@field type string
---@field item sculler.Item
---@field id string
---@field channel "text"|"reasoning"|"output"
---@field text string
---@field busy boolean
---@field inputIds string[]
---@field outcome string
---@field error? string
---@field errorKind? string
---@field inputs sculler.WaitingInput[]
---@field title string
---@field ask sculler.Ask
---@field askId string
---@field job sculler.Job

---@class sculler.Snapshot
---@field session sculler.SessionInfo
---@field seq integer
---@field busy boolean
---@field items sculler.Item[]
---@field earlier? integer
---@field choices table<"agent"|"model"|"effort", sculler.Menu>
---@field usage { used: integer, size: integer, cost: number }
---@field todos { content: string, status: string }[]
---@field waiting sculler.WaitingInput[]
---@field asks sculler.Ask[]
---@field jobs sculler.Job[]

---@alias sculler.Item sculler.TextItem|sculler.UserItem|sculler.CallItem|sculler.NoticeItem
---@alias sculler.TextItem { type: "text"|"reasoning"|"summary", id: string, text: string }
---@alias sculler.UserItem { type: "user", id: string, position: integer, text: string, attachments: string[] }
---@alias sculler.NoticeItem { type: "notice", id: string, level: "info"|"warning"|"error", text: string }

---@class sculler.CallItem
---@field type "call"
---@field id string
---@field tool string
---@field title string
---@field kind string
---@field status "pending"|"running"|"done"|"failed"
---@field path? string
---@field line? integer
---@field output string
---@field diffs sculler.FileDiff[]
---@field childId? string

---@class sculler.Ask
---@field id string
---@field session string
---@field title string
---@field source? string
---@field subject sculler.Subject

---Which fields are present depends on `type`.
---@class sculler.Subject
---@field type "permission"|"confirmation"|"questions"
---@field reasons string[]
---@field command? string
---@field diffs sculler.FileDiff[]
---@field always? string
---@field body string
---@field yes string
---@field no string
---@field questions sculler.Question[]

---@class sculler.Question
---@field question string
---@field header string
---@field options { label: string, description: string }[]
---@field multiple boolean

---@class sculler.Job
---@field id string
---@field parentId string
---@field kind "subagent"|"command"
---@field title string
---@field agent? string
---@field status "running"|"done"|"failed"|"stopped"
---@field activity? string

---@class sculler.Attachment
---@field type "file"|"text"|"image"
---@field path? string
---@field firstLine? integer
---@field lastLine? integer
---@field name? string
---@field text? string
---@field mime? string
---@field data? string

---@alias sculler.Answer "once"|"always"|"refuse"|{ redirect: string }|{ chosen: string[][] }
---@alias sculler.FileDiff { path: string, unified: string, added: integer, removed: integer }
---@alias sculler.WaitingInput { inputId: string, delivery: "steer"|"queue"|"aside", text: string }
---@alias sculler.SessionInfo { id: string, cwd: string, title?: string, updated: integer, cost: number }
---@alias sculler.Menu { current: string, items: { id: string, description?: string }[] }
---@alias sculler.PendingFile { path: string, status: "added"|"modified"|"deleted", hunks: sculler.Hunk[] }
---@alias sculler.Hunk { id: string, start: integer, count: integer, removed: string[] }
---@alias sculler.Place { uri: string, range: lsp.Range, name?: string, kind?: string }
