import { signal } from "@preact/signals-core";
import * as vscode from "vscode";
import type { PendingFile } from "../shared/protocol";
import type { Server } from "./server";
import type { CurrentSession } from "./session";
import { debounce, watch } from "./workbench";

const TYPING_MS = 150;

/** The changes of the current session that are neither kept nor reverted. */
export class Review implements vscode.Disposable {
  readonly files = signal<PendingFile[]>([]);
  private readonly subscriptions: vscode.Disposable;
  private refreshed = Promise.resolve();

  constructor(
    private readonly server: Server,
    private readonly session: CurrentSession,
  ) {
    const refreshSoon = debounce(() => void this.refresh(), TYPING_MS);
    const follow = (document: vscode.TextDocument) => {
      if (this.of(document.uri)) refreshSoon();
    };
    this.subscriptions = vscode.Disposable.from(
      watch(() => {
        const sessionId = session.feed.value?.sessionId;
        this.files.value = [];
        if (sessionId) refreshSoon();
      }),
      watch(() => {
        const paths = this.files.value.map(({ path }) => path);
        void vscode.commands.executeCommand("setContext", "sculler.changedPaths", paths);
        void vscode.commands.executeCommand("setContext", "sculler.hasChanges", paths.length > 0);
      }),
      server.onEvent(({ event }) => {
        if (event.type === "changes") refreshSoon();
      }),
      vscode.workspace.onDidChangeTextDocument(({ document }) => follow(document)),
      vscode.workspace.onDidCloseTextDocument(follow),
    );
  }

  of(uri: vscode.Uri): PendingFile | undefined {
    return uri.scheme === "file" ? this.files.value.find(({ path }) => path === uri.fsPath) : undefined;
  }

  /** One at a time, so that the list is current when this ends. */
  refresh(): Promise<void> {
    return (this.refreshed = this.refreshed.then(() => this.load()));
  }

  private async load(): Promise<void> {
    const feed = this.session.feed.peek();

    if (!feed) return;
    try {
      const { files } = await this.server.request("sculler/review/list", { sessionId: feed.sessionId });
      if (feed !== this.session.feed.peek()) return;
      // In VS Code's spelling, whose drive letters are in lower case.
      this.files.value = files.map((file) => ({ ...file, path: vscode.Uri.file(file.path).fsPath }));
    } catch (error) {
      this.server.logError(error);
    }
  }

  /** One hunk, one file, or with no path all. */
  async settle(verdict: "keep" | "revert", path?: string, hunkId?: string): Promise<void> {
    const { sessionId } = await this.session.require();
    await this.server.request(`sculler/review/${verdict}`, { sessionId, path, hunkId }).finally(() => this.refresh());
  }

  dispose(): void {
    this.subscriptions.dispose();
  }
}
