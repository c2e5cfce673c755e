import { randomUUID } from "node:crypto";
import { computed, signal } from "@preact/signals-core";
import type { BirpcReturn } from "birpc";
import * as vscode from "vscode";
import { connect, type ChatState, type Host, type Page } from "../shared/bridge";
import type { Attachment, Envelope } from "../shared/protocol";
import type { Review } from "./review";
import type { Server } from "./server";
import { bannerFor, type CurrentSession } from "./session";
import { notify, runCommand, watch } from "./workbench";

export const VIEW_ID = "sculler.chat";
/** Events cross to the page in batches, so that a fast model costs one layout for many tokens. */
const BATCH_MS = 25;

function html(webview: vscode.Webview, dist: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(dist, name)).toString();
  const nonce = randomUUID();
  const own = webview.cspSource;
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src ${own}; font-src ${own}; img-src data:; form-action 'none'; base-uri 'none'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="stylesheet" href="${asset("chat.css")}">
<title>Sculler</title>
</head>
<body><script nonce="${nonce}" src="${asset("chat.js")}"></script></body>
</html>`;
}

/** Hosts the chat page, and carries messages between it and the server. */
export class ChatView implements vscode.WebviewViewProvider {
  readonly view = signal<vscode.WebviewView>();
  private page?: BirpcReturn<Page, Host>;
  private waitingForPage: ((page: BirpcReturn<Page, Host>) => unknown)[] = [];
  private batch: Envelope[] = [];
  private openings = 0;
  private readonly opened = computed(() => {
    const id = this.session.feed.value?.sessionId;
    return id === undefined ? undefined : { id, opening: ++this.openings };
  });

  constructor(
    private readonly extension: vscode.Uri,
    private readonly server: Server,
    private readonly session: CurrentSession,
    private readonly review: Review,
  ) {
    server.onEvent((envelope) => {
      if (this.page && this.batch.push(envelope) === 1)
        setTimeout(() => void this.page?.receive.asEvent(this.batch.splice(0)), BATCH_MS);
    });
    // A new server counts its events from 1 again.
    server.onStart(() => (this.batch = []));
  }

  get isVisible(): boolean {
    return this.view.peek()?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = view;
    const dist = vscode.Uri.joinPath(this.extension, "dist");
    let drawing: vscode.Disposable | undefined;
    const host: Host = {
      ready: () => {
        this.page = page;
        this.batch = [];
        drawing?.dispose();
        drawing = watch(() => void page.show.asEvent(this.state()));
        for (const send of this.waitingForPage.splice(0)) send(page);
      },
      request: (method, params) => this.server.request(method, params),
      prompt: async (input) =>
        this.server.request("sculler/session/prompt", {
          ...input,
          sessionId: (await this.session.require()).sessionId,
        }),
      run: runCommand,
    };
    const page = connect<Page, Host>(
      host,
      (message) => void webview.postMessage(message),
      (listener) => webview.onDidReceiveMessage(listener),
    );
    view.onDidDispose(() => {
      drawing?.dispose();
      if (this.view.peek() === view) this.page = this.view.value = undefined;
    });
    webview.options = { enableScripts: true, enableCommandUris: false, localResourceRoots: [dist] };
    webview.html = html(webview, dist);
    this.view.value = view;
    this.server.start().catch(this.server.logError);
  }

  async focus(): Promise<void> {
    await vscode.commands.executeCommand(`${VIEW_ID}.focus`);
    this.tell((page) => page.focus.asEvent());
  }

  async attach(attachment: Attachment): Promise<void> {
    this.tell((page) => page.attach.asEvent(attachment));
    await this.focus();
  }

  restore(text: string): void {
    this.tell((page) => page.restore.asEvent(text));
  }

  /** In the chat if it can be seen, and otherwise as a notification. */
  report(error: unknown): void {
    const banner = bannerFor(error);
    if (!this.isVisible) notify("error", banner.text, banner.actions);
    else if (banner.text !== this.state().problem?.text) this.session.note.value = banner;
  }

  private tell(send: (page: BirpcReturn<Page, Host>) => unknown): void {
    if (this.page) send(this.page);
    else this.waitingForPage.push(send);
  }

  private state(): ChatState {
    const changes = this.review.files.value.map(({ path, status, hunks }) => ({
      path,
      status,
      added: hunks.reduce((sum, { count }) => sum + count, 0),
      removed: hunks.reduce((sum, { removed }) => sum + removed.length, 0),
    }));
    const problem = this.server.problem.value ?? this.session.problem.value;
    return { session: this.opened.value, problem, note: this.session.note.value, changes };
  }
}
