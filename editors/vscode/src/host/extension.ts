import { resolve } from "node:path";
import * as vscode from "vscode";
import { attachmentCommands } from "./attachments";
import { ChatView, VIEW_ID } from "./chatView";
import { Diffs } from "./diffs";
import { reportFocus } from "./focus";
import { historyCommands } from "./history";
import { inlineEdit } from "./inlineEdit";
import { pickerCommands } from "./pickers";
import { Review } from "./review";
import { reviewCommands } from "./reviewCommands";
import { markChanges } from "./reviewMarks";
import { Server } from "./server";
import { CurrentSession } from "./session";
import { setupCommands } from "./setup";
import { showStatus } from "./status";
import { showLine, type Commands } from "./workbench";

let stopServer: (() => Promise<void>) | undefined;

export function activate({ extensionUri, workspaceState, subscriptions }: vscode.ExtensionContext): void {
  const server = new Server(extensionUri);
  const session = new CurrentSession(server, workspaceState);
  const review = new Review(server, session);
  const diffs = new Diffs(server, session);
  const chat = new ChatView(extensionUri, server, session, review);
  stopServer = () => server.stop();

  const commands: Commands = {
    ...attachmentCommands(chat),
    ...historyCommands(server, session, chat, diffs),
    ...pickerCommands(server, session, chat),
    ...reviewCommands(review, diffs),
    ...setupCommands(extensionUri, server, session),
    openChat: () => chat.focus(),
    inlineEdit: () => inlineEdit(server, session, review),
    stop: async () => server.request("sculler/session/cancel", { sessionId: (await session.require()).sessionId }),
    /** `line` is from 1. */
    async openFile(path: string, line?: number | null) {
      await showLine(resolve((await session.require()).session.cwd, path), line ? line - 1 : undefined);
    },
    reportError: (error: unknown) => chat.report(error),
    dismissNote: () => (session.note.value = undefined),
  };
  const register = ([name, command]: [string, Commands[string]]) =>
    vscode.commands.registerCommand(`sculler.${name}`, async (...args: never[]) => {
      try {
        await command(...args);
      } catch (error) {
        chat.report(error);
      }
    });

  subscriptions.push(
    review,
    ...Object.entries(commands).map(register),
    ...diffs.register(review),
    ...markChanges(review),
    ...reportFocus(server),
    ...showStatus(server, session, chat),
    vscode.window.registerWebviewViewProvider(VIEW_ID, chat, { webviewOptions: { retainContextWhenHidden: true } }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => server.restart()),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("sculler.path")) await server.restart();
    }),
  );
  // Changes from last time may be waiting for review. Elsewhere the server starts on first use.
  if (session.wasUsedHere) server.start().catch(server.logError);
}

export async function deactivate(): Promise<void> {
  await stopServer?.();
}
