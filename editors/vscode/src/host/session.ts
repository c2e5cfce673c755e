import { computed, signal } from "@preact/signals-core";
import * as vscode from "vscode";
import type { Action, Banner } from "../shared/bridge";
import { Feed } from "../shared/feed";
import { BAD_KEY, failureOf, UNKNOWN_SESSION, type Envelope, type Snapshot } from "../shared/protocol";
import { Problem, type Server } from "./server";

const LAST_SESSION = "lastSession";

export const SIGN_IN: Action = { label: "Add a key", command: "signIn" };

export function bannerFor(error: unknown): Banner {
  const { message, code } = failureOf(error);
  return {
    level: "error",
    text: message,
    actions: error instanceof Problem ? error.actions : code === BAD_KEY ? [SIGN_IN] : [],
  };
}

function defaultFolder(): string {
  const active = vscode.window.activeTextEditor?.document.uri;
  const folder = (active && vscode.workspace.getWorkspaceFolder(active)) ?? vscode.workspace.workspaceFolders?.[0];
  if (!folder) throw new Problem("Sculler works in a folder.", [{ label: "Open a folder", command: "openFolder" }]);
  return folder.uri.fsPath;
}

/** The session that this window shows. It is opened again after a restart of the server or of VS Code. */
export class CurrentSession {
  readonly feed = signal<Feed>();
  readonly state = computed(() => this.feed.value?.state.value);
  readonly note = signal<Banner>();
  /** Why no session is open. */
  readonly problem = signal<Banner>();
  private opening: Promise<unknown> = Promise.resolve();
  private incoming?: Feed;

  constructor(
    private readonly server: Server,
    private readonly memory: vscode.Memento,
  ) {
    server.onEvent((envelope) => this.receive(envelope));
    server.onStart(() => {
      this.inTurn(() => this.resume()).catch((error: unknown) => {
        this.feed.value = undefined;
        const { text, actions } = bannerFor(error);
        const fallbacks = [
          { label: "Try again", command: "restart" },
          { label: "New session", command: "newSession" },
        ];
        this.problem.value = { level: "error", text, actions: actions.length ? actions : fallbacks };
      });
    });
  }

  get wasUsedHere(): boolean {
    return this.memory.get(LAST_SESSION) !== undefined;
  }

  /** Starts the server if need be. */
  async require(): Promise<Snapshot & { sessionId: string }> {
    await this.server.start();
    await this.opening;
    const state = this.state.peek();
    const problem = this.problem.peek();
    if (!state) throw new Problem(problem?.text ?? "No session is open.", problem?.actions ?? []);
    return { ...state, sessionId: state.session.id };
  }

  async create(cwd = defaultFolder()): Promise<void> {
    await this.server.start();
    await this.inTurn(() => this.showNew(cwd));
  }

  async open(sessionId: string): Promise<void> {
    await this.inTurn(() => this.show(sessionId));
  }

  private inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.opening.then(change);
    this.opening = done.catch(this.server.logError);
    return done;
  }

  private async resume(): Promise<void> {
    const last = this.memory.get<string>(LAST_SESSION);
    try {
      if (last) {
        await this.show(last);
        return;
      }
    } catch (error) {
      // A session is stored only from its first prompt.
      if (failureOf(error).code !== UNKNOWN_SESSION) throw error;
    }
    await this.showNew(this.state.peek()?.session.cwd ?? defaultFolder());
  }

  private async showNew(cwd: string): Promise<void> {
    const { session } = await this.server.request("sculler/session/create", { cwd });
    await this.show(session.id);
  }

  private async show(sessionId: string): Promise<void> {
    const feed = (this.incoming = new Feed(sessionId, this.server.request, this.server.logError));
    await feed.open();
    const left = this.state.peek();
    this.feed.value = feed;
    this.note.value = this.problem.value = undefined;
    await this.memory.update(LAST_SESSION, sessionId);
    // One that is still at work carries on out of sight.
    if (left && left.session.id !== sessionId && !left.busy && left.jobs.every(({ status }) => status !== "running")) {
      this.server.request("sculler/session/close", { sessionId: left.session.id }).catch(this.server.logError);
    }
  }

  private receive(envelope: Envelope): void {
    const feed = this.feed.peek();
    for (const follower of new Set([feed, this.incoming])) follower?.receive(envelope);
    const { sessionId, event } = envelope;
    if (sessionId !== feed?.sessionId) return;
    if (event.type === "item" && event.item.type === "user") this.note.value = undefined;
    if (event.type === "turnEnded" && event.errorKind === "credentials") {
      this.note.value = {
        level: "info",
        text: "Sculler needs a working key for a model provider.",
        actions: [SIGN_IN],
      };
    }
  }
}
