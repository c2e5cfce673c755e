import * as vscode from "vscode";
import type { Review } from "./review";
import type { Server } from "./server";
import type { CurrentSession } from "./session";

const SCHEME = "sculler";

/** Read-only documents: a file without its pending hunks, and the diff of a turn or a session. */
export class Diffs implements vscode.TextDocumentContentProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(
    private readonly server: Server,
    private readonly session: CurrentSession,
  ) {}

  register(review: Review): vscode.Disposable[] {
    const unsubscribe = review.files.subscribe(() => {
      for (const { uri } of vscode.workspace.textDocuments) if (uri.scheme === SCHEME) this.changes.fire(uri);
    });
    return [new vscode.Disposable(unsubscribe), vscode.workspace.registerTextDocumentContentProvider(SCHEME, this)];
  }

  original(file: vscode.Uri): vscode.Uri {
    return file.with({ scheme: SCHEME, authority: "original" });
  }

  empty(file: vscode.Uri): vscode.Uri {
    return file.with({ scheme: SCHEME, authority: "empty" });
  }

  /** Of the turn whose prompt is at `position`, or of the whole session. */
  async show(position?: number): Promise<void> {
    const { sessionId } = await this.session.require();
    const path = position === undefined ? "/Session.diff" : "/Turn.diff";
    const query = JSON.stringify({ sessionId, position });
    await vscode.window.showTextDocument(vscode.Uri.from({ scheme: SCHEME, authority: "diff", path, query }));
  }

  async provideTextDocumentContent({ authority, path, query }: vscode.Uri): Promise<string> {
    if (authority === "empty") return "";
    const { sessionId } = await this.session.require();
    if (authority === "original")
      return (await this.server.request("sculler/review/original", { sessionId, path: vscode.Uri.file(path).fsPath }))
        .text;
    const { diff } = await this.server.request(
      "sculler/review/diff",
      JSON.parse(query) as { sessionId: string; position?: number },
    );
    return diff || "No file was changed.\n";
  }
}
