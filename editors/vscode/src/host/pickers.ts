import * as vscode from "vscode";
import { dollars } from "../shared/format";
import type { Choices, SessionInfo } from "../shared/protocol";
import type { ChatView } from "./chatView";
import type { Server } from "./server";
import { SIGN_IN, type CurrentSession } from "./session";
import { runCommand, type Commands } from "./workbench";

const when = new Intl.DateTimeFormat(vscode.env.language, { dateStyle: "medium", timeStyle: "short" });
const titleOf = ({ title }: SessionInfo) => title ?? "Untitled session";
const tick = (isCurrent: boolean) => new vscode.ThemeIcon(isCurrent ? "check" : "blank");

export function pickerCommands(server: Server, session: CurrentSession, chat: ChatView): Commands {
  async function choose(kind: keyof Choices): Promise<void> {
    const { sessionId, choices } = await session.require();
    const { current, items } = choices[kind];

    const entries = items.map(({ id, description }) => ({ label: id, description, iconPath: tick(id === current) }));
    const signIn = { label: `${SIGN_IN.label}…`, iconPath: new vscode.ThemeIcon("key") };
    const options = { placeHolder: `Choose the ${kind}`, matchOnDescription: true };
    const choice = await vscode.window.showQuickPick(kind === "model" ? [...entries, signIn] : entries, options);
    if (choice === signIn) await runCommand(SIGN_IN.command);
    else if (choice) await server.request("sculler/session/configure", { sessionId, [kind]: choice.label });
  }

  async function pastSessions(): Promise<SessionInfo[]> {
    const sessions: SessionInfo[] = [];
    for (const { uri } of vscode.workspace.workspaceFolders ?? []) {
      let cursor: string | undefined;
      do {
        const page = await server.request("sculler/session/list", { cwd: uri.fsPath, cursor });
        sessions.push(...page.sessions);
        cursor = page.cursor;
      } while (cursor);
    }
    return sessions.sort((one, other) => other.updated - one.updated);
  }

  async function pickSession(placeHolder: string): Promise<SessionInfo | undefined> {
    const entries = (await pastSessions()).map((info) => ({
      info,
      label: titleOf(info),
      description: `${when.format(info.updated)} · ${dollars(info.cost)}`,
      iconPath: tick(info.id === session.feed.peek()?.sessionId),
    }));
    return (await vscode.window.showQuickPick(entries, { placeHolder, matchOnDescription: true }))?.info;
  }

  async function showSession(sessionId: string): Promise<void> {
    if (sessionId !== session.feed.peek()?.sessionId) await session.open(sessionId);
    await chat.focus();
  }

  return {
    pickAgent: () => choose("agent"),
    pickModel: () => choose("model"),
    pickEffort: () => choose("effort"),
    showSession,
    async pickSession() {
      const info = await pickSession("Open a past session");
      if (info) await showSession(info.id);
    },
    async newSession() {
      const hasSeveral = (vscode.workspace.workspaceFolders?.length ?? 0) > 1;
      const folder = hasSeveral
        ? await vscode.window.showWorkspaceFolderPick({ placeHolder: "The folder to work in" })
        : undefined;
      if (hasSeveral && !folder) return;
      await session.create(folder?.uri.fsPath);
      await chat.focus();
    },
    async renameSession() {
      const { sessionId, session: info } = await session.require();
      const title = await vscode.window.showInputBox({ title: "Rename the session", value: info.title });
      if (title) await server.request("sculler/session/rename", { sessionId, title });
    },
  };
}
