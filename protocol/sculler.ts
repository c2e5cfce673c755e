// Sculler's protocol for plugins, version 1. It is generated from the Rust types: do not edit it.

/** From the client to the server. */
export type Requests = {
  "sculler/session/create": { params: InWorkspace; result: Snapshot };
  /** Opens a stored session, or takes a new snapshot of an open one. For a subagent's id it only reads. */
  "sculler/session/open": { params: OfSession; result: Snapshot };
  /** Newest first. */
  "sculler/session/list": { params: ListParams; result: Sessions };
  "sculler/session/history": { params: HistoryParams; result: Page };
  /** The events after a number, with no gap or repeat. */
  "sculler/session/events": { params: EventsParams; result: Events };
  "sculler/session/rename": { params: RenameParams; result: Empty };
  /** Cancels its turn and stops its jobs. */
  "sculler/session/close": { params: OfSession; result: Empty };
  "sculler/session/delete": { params: OfSession; result: Empty };
  /** Takes effect at the next step. */
  "sculler/session/configure": { params: ConfigureParams; result: Choices };
  "sculler/session/usage": { params: OfSession; result: Spending };
  "sculler/command/list": { params: OfSession; result: Commands };
  "sculler/mcp/list": { params: OfSession; result: McpServers };
  /** Returns at once. The end of the turn is an event. */
  "sculler/session/prompt": { params: PromptParams; result: Submitted };
  /** Queues a prompt, worded by the server, to change just these lines. */
  "sculler/session/inlineEdit": { params: InlineEditParams; result: Submitted };
  "sculler/session/cancel": { params: OfSession; result: Empty };
  /** Completes a /command, an @file or an @agent. */
  "sculler/session/complete": { params: CompleteParams; result: Completions };
  "sculler/input/list": { params: OfSession; result: Inputs };
  "sculler/input/withdraw": { params: OfInput; result: Withdrawn };
  /** Oldest first. */
  "sculler/ask/list": { params: InWorkspace; result: Asks };
  /** Only the first answer is accepted. */
  "sculler/ask/answer": { params: AnswerParams; result: Accepted };
  /** Its subagents' jobs too. */
  "sculler/job/list": { params: OfSession; result: Jobs };
  "sculler/job/stop": { params: OfJob; result: Stopped };
  /** Like redo and rewind, it needs an idle session, may raise an ask, and brings `reset` and `changes` events. */
  "sculler/session/undo": { params: OfSession; result: Rewound };
  "sculler/session/redo": { params: OfSession; result: Rewound };
  /** Goes back to before the prompt at `position`. */
  "sculler/session/rewind": { params: RewindParams; result: Rewound };
  /** A new session with the conversation before the prompt at `position`, or all of it. Open it next. */
  "sculler/session/fork": { params: OfPrompt; result: Forked };
  /** What is neither kept nor reverted, against the editor's text. Ask again on `changes`, and after typing in such a file. */
  "sculler/review/list": { params: OfFiles; result: PendingFiles };
  /** One hunk, one file or all. A hunk id that is out of date is error -32602. */
  "sculler/review/keep": { params: OfHunks; result: Empty };
  /** The same, and the model is told. */
  "sculler/review/revert": { params: OfHunks; result: Empty };
  /** The file without its pending hunks. */
  "sculler/review/original": { params: OfFile; result: Original };
  /** A unified diff of the turn of the prompt at `position`, or of the whole session. */
  "sculler/review/diff": { params: OfPrompt; result: UnifiedDiff };
  "sculler/agent/list": { params: InWorkspace; result: Agents };
  "sculler/agent/get": { params: OfAgent; result: Agent };
  "sculler/agent/default": { params: InWorkspace; result: Agent };
  /** Patches an agent or adds one. Changes to agents last as long as the process. */
  "sculler/agent/update": { params: UpdateAgentParams; result: Empty };
  "sculler/agent/remove": { params: OfAgent; result: Empty };
  "sculler/agent/setDefault": { params: OfAgent; result: Empty };
  /** Local servers are asked too. */
  "sculler/model/list": { params: InWorkspace; result: Models };
  /** What was answered with "always". */
  "sculler/approval/list": { params: InWorkspace; result: Approvals };
  "sculler/approval/revoke": { params: RevokeParams; result: Revoked };
  "sculler/trust/status": { params: InWorkspace; result: Trust };
  "sculler/trust/set": { params: TrustParams; result: Trust };
};

/** From the server to a client whose options offer them. */
export type EditorRequests = {
  "sculler/editor/save": { params: SaveParams; result: Saved };
  "sculler/editor/diagnostics": { params: DiagnosticsParams; result: Diagnostics };
  "sculler/editor/query": { params: QueryParams; result: Findings };
};

/** The server sends `sculler/event`, and the client `sculler/editor/focus`. */
export type Notifications = { "sculler/event": Envelope; "sculler/editor/focus": Focus };

export type Accepted = { accepted: boolean };

export type Agent = {
  name: string;
  description?: string;
  mode: Mode;
  hidden: boolean;
  color?: string;
  model?: string;
  variant?: string;
  temperature?: number;
  steps?: number;
  toolset?: string[];
  prompt: string;
};

export type Agents = { agents: Agent[] };

export type Answer =
  | "once" | "always" | "refuse"
  /** A refusal that tells the model what to do instead. */
  | { redirect: string }
  /** The labels or free text for each question. */
  | { chosen: string[][] };

export type AnswerParams = { askId: string; answer: Answer };

export type Approvals = { approvals: Scope[] };

export type Ask = {
  id: string;
  session: string;
  title: string;
  /** The subagent that asks, as "explore: find the parser". */
  source?: string;
  subject: Subject;
};

export type Asks = { asks: Ask[] };

export type Attachment =
  /** The server reads it, unsaved text included. Lines are from 1, inclusive. */
  | { type: "file"; path: string; firstLine?: number; lastLine?: number }
  /** Such as a file's diagnostics, or a buffer with no file. */
  | { type: "text"; name: string; text: string }
  /** `data` is Base64. */
  | { type: "image"; mime: string; data: string };

export type CallKind = "read" | "edit" | "search" | "execute" | "think" | "fetch" | "switch_mode" | "other";

export type CallStatus = "pending" | "running" | "done" | "failed";

export type Channel = "text" | "reasoning" | "output";

export type ChatFolder = "project" | "outside";

/** The menus of a session, and what is in force. */
export type Choices = { agent: Menu; model: Menu; effort: Menu };

/** `initializationOptions.sculler`. The result has `capabilities.experimental.sculler.version`. */
export type ClientOptions = {
  version: number;
  /** The client draws the chat: it gets `sculler/event`, and no chat file, lenses, actions or completion. */
  chat?: boolean;
  /** The client draws asks from events. Otherwise they are `window/showMessageRequest` dialogs. */
  dialogs?: boolean;
  /** It answers `sculler/editor/save`. */
  save?: boolean;
  /** It answers `sculler/editor/diagnostics`. */
  diagnostics?: boolean;
  /** It answers `sculler/editor/query`. */
  query?: boolean;
  /** Where the chat file lies, for a client that does not draw the chat. */
  chatFolder?: ChatFolder;
};

export type Commands = { commands: MenuItem[] };

export type CompleteParams = {
  sessionId: string;
  /** The input up to the cursor. */
  text: string;
};

export type Completion = { label: string; kind: CompletionKind; description?: string };

export type CompletionKind = "command" | "file" | "agent";

export type Completions = {
  /** The end of the text, which an item's `label` replaces. */
  prefix: string;
  items: Completion[];
};

export type ConfigureParams = { sessionId: string; agent?: string; model?: string; effort?: string };

export type Delivery =
  /** Joins the running turn at its next step. */
  | "steer"
  /** Starts its own turn. */
  | "queue"
  /** Joins the running turn or the next, and starts none. */
  | "aside";

export type Diagnostic = { uri: string; range: Range; severity: Severity; message: string; source?: string };

export type Diagnostics = { diagnostics: Diagnostic[] };

export type DiagnosticsParams = {
  /** Without it, all files. */
  uris?: string[];
  /** Wait up to this long for the diagnostics to follow an edit, then answer. */
  waitMs: number;
};

export type Empty = Record<string, never>;

export type Ending = "done" | "cancelled" | "refused" | "max_tokens" | "max_steps" | "declined" | "failed";

/** `seq` counts 1, 2, 3 for each session, for as long as the server runs. A subagent's items come under its own id. */
export type Envelope = { sessionId: string; seq: number; event: Event };

export type Event =
  /** Replaces the item with this id, or else is appended. */
  | { type: "item"; item: Item }
  /** Appends to the `text` of a text or reasoning item, which it creates if need be, or to a call's `output`. */
  | { type: "delta"; id: string; channel: Channel; text: string }
  | { type: "busy"; busy: boolean }
  /** A failure also comes as a notice item. For `credentials`, offer to run `sculler auth login` in a terminal. */
  | {
      type: "turnEnded";
      inputIds: string[];
      outcome: Ending;
      error?: string;
      errorKind?: FailureKind;
    }
  | { type: "waiting"; inputs: WaitingInput[] }
  | { type: "todos"; todos: Todo[] }
  | { type: "usage"; usage: Usage }
  | { type: "title"; title: string }
  | { type: "choices"; choices: Choices }
  | { type: "commands"; commands: MenuItem[] }
  /** The asks and jobs of subagents come on the root session. */
  | { type: "ask"; ask: Ask }
  | { type: "askClosed"; askId: string }
  /** Replaces the job with this id, or adds it. */
  | { type: "job"; job: Job }
  /** The pending hunks may have changed. */
  | { type: "changes" }
  /** An undo, redo or rewind changed the history: open the session again. */
  | { type: "reset" };

export type Events = {
  events: Envelope[];
  /** They are no longer held: open the session again. */
  reset: boolean;
};

export type EventsParams = { sessionId: string; after: number };

export type FailureKind =
  | "config" | "provider" | "unknown_session" | "internal"
  /** There is no model, or its key is missing or wrong. */
  | "credentials"
  /** The caller asked for something that cannot be. */
  | "invalid";

export type FileDiff = {
  path: string;
  /** The hunks alone, from the first `@@` on. */
  unified: string;
  added: number;
  removed: number;
};

export type FileStatus = "added" | "modified" | "deleted";

export type Findings = {
  places: Place[];
  /** For a hover. */
  text?: string;
};

/** Without a `uri`, no file is active. */
export type Focus = { uri?: string; selection?: Range };

export type Forked = { sessionId: string };

export type HistoryParams = {
  sessionId: string;
  /** The `earlier` of a snapshot or a page. */
  before: number;
};

/** The `count` lines from `start`, which counts from 0, replaced the lines `removed`. `count` can be 0. */
export type Hunk = { id: string; start: number; count: number; removed: string[] };

export type InWorkspace = {
  /** A workspace folder. Like every path here, it is absolute. */
  cwd: string;
};

export type InlineEditParams = {
  sessionId: string;
  path: string;
  /** From 1, inclusive. */
  firstLine: number;
  lastLine: number;
  instruction: string;
};

export type Inputs = { inputs: WaitingInput[] };

export type Item =
  /** `position` names this prompt to rewind, fork and diff. */
  | { type: "user"; id: string; position: number; text: string; attachments: string[] }
  /** Markdown, from the model or from Sculler itself. */
  | { type: "text"; id: string; text: string }
  | { type: "reasoning"; id: string; text: string }
  | {
      type: "call";
      id: string;
      tool: string;
      title: string;
      kind: CallKind;
      status: CallStatus;
      path?: string;
      line?: number;
      output: string;
      diffs: FileDiff[];
      childId?: string;
    }
  | { type: "notice"; id: string; level: NoticeLevel; text: string }
  /** What a compaction wrote. */
  | { type: "summary"; id: string; text: string };

export type Job = {
  /** A subagent's is its session's. */
  id: string;
  /** The session that started it. */
  parentId: string;
  kind: JobKind;
  title: string;
  agent?: string;
  status: JobStatus;
  /** The title of its latest call. */
  activity?: string;
};

export type JobKind = "subagent" | "command";

export type JobStatus = "running" | "done" | "failed" | "stopped";

export type Jobs = { jobs: Job[] };

export type ListParams = { cwd?: string; cursor?: string };

export type McpServer = {
  name: string;
  /** Why it cannot be used now. */
  trouble?: string;
  tools: string[];
};

export type McpServers = { servers: McpServer[] };

export type Menu = { current: string; items: MenuItem[] };

export type MenuItem = { id: string; description?: string };

export type Mode = "primary" | "subagent" | "all";

export type Model = {
  id: string;
  window?: number;
  /** US dollars for a million tokens. */
  inputPrice?: number;
  outputPrice?: number;
  efforts: string[];
  default: boolean;
};

export type Models = { models: Model[] };

export type NoticeLevel = "info" | "warning" | "error";

export type OfAgent = { cwd: string; name: string };

export type OfFile = { sessionId: string; path: string };

export type OfFiles = { sessionId: string; path?: string };

export type OfHunks = { sessionId: string; path?: string; hunkId?: string };

export type OfInput = { sessionId: string; inputId: string };

export type OfJob = {
  /** The root's. */
  sessionId: string;
  jobId: string;
};

export type OfPrompt = { sessionId: string; position?: number };

export type OfSession = { sessionId: string };

export type Operation = "goToDefinition" | "findReferences" | "goToImplementation" | "hover" | "documentSymbol" | "workspaceSymbol";

export type Original = { text: string };

export type Page = {
  /** Oldest first. */
  items: Item[];
  earlier?: number;
};

/** A binary, deleted or mode-only change has no hunks, and is kept or reverted as a file. */
export type PendingFile = { path: string; status: FileStatus; hunks: Hunk[] };

export type PendingFiles = { files: PendingFile[] };

export type Place = { uri: string; range: Range; name?: string; kind?: string };

/** Counted as LSP does, in the negotiated encoding. */
export type Position = { line: number; character: number };

export type PromptDelivery = "steer" | "queue";

export type PromptParams = {
  sessionId: string;
  /** Slash commands are ordinary text. */
  text: string;
  attachments?: Attachment[];
  /** The default is steer. When the session is idle, both start a turn. */
  delivery?: PromptDelivery;
};

export type QueryParams = { operation: Operation; uri?: string; position?: Position; query?: string };

export type Question = { question: string; header: string; options: Suggestion[]; multiple: boolean };

export type Range = { start: Position; end: Position };

export type RenameParams = { sessionId: string; title: string };

export type RevokeParams = {
  cwd: string;
  /** Without it, all. */
  approval?: Scope;
};

export type Revoked = { revoked: number };

export type RewindParams = {
  sessionId: string;
  position: number;
  /** The default is both. */
  scope?: RewindScope;
};

export type RewindScope = "both" | "files" | "conversation";

export type Rewound = {
  /** Markdown that says what was done, and what was left alone. */
  message: string;
  /** The text of the prompt that was taken back, to put in the input again. */
  prompt?: string;
};

export type SaveParams = { uris: string[] };

export type Saved = { saved: boolean };

export type Scope = { action: string; resource: string };

export type SessionInfo = {
  id: string;
  cwd: string;
  title?: string;
  /** Milliseconds since 1970. */
  updated: number;
  cost: number;
};

export type Sessions = { sessions: SessionInfo[]; cursor?: string };

export type Severity = "error" | "warning" | "info" | "hint";

/** It holds every event up to `seq` and none after. Hold those that come while you wait, then apply any past `seq`. */
export type Snapshot = {
  session: SessionInfo;
  seq: number;
  busy: boolean;
  /** The latest page, with the text that is streaming now. */
  items: Item[];
  earlier?: number;
  choices: Choices;
  commands: MenuItem[];
  usage: Usage;
  todos: Todo[];
  waiting: WaitingInput[];
  asks: Ask[];
  jobs: Job[];
};

/** The counts of tokens include every subagent's. */
export type Spending = { usage: Usage; input: number; output: number; cacheRead: number; cacheWrite: number };

export type Stopped = { stopped: boolean };

export type Subject =
  /** `always` is that button's label, if it is on offer. */
  | {
      type: "permission";
      reasons: string[];
      command?: string;
      diffs: FileDiff[];
      always?: string;
    }
  /** Answer "once" for yes and "refuse" for no. `body` is plain text. */
  | { type: "confirmation"; body: string; yes: string; no: string }
  | { type: "questions"; questions: Question[] };

export type Submitted = { inputId: string };

export type Suggestion = { label: string; description: string };

export type Todo = { content: string; status: string; priority: string };

export type Trust = {
  /** The settings of the checkout that are held back until it is trusted. */
  withheld: string[];
  digest?: string;
};

export type TrustParams = {
  cwd: string;
  trusted: boolean;
  /** From the status that the user was shown. It is needed to give trust. */
  digest?: string;
};

export type UnifiedDiff = { diff: string };

export type UpdateAgentParams = {
  cwd: string;
  name: string;
  /** An agent's config keys. */
  patch?: Record<string, unknown>;
};

/** Tokens in the window, the window's size (0 until known), and US dollars. */
export type Usage = { used: number; size: number; cost: number };

export type WaitingInput = { inputId: string; delivery: Delivery; text: string };

export type Withdrawn = { withdrawn: boolean };
