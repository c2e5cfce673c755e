// Undo, redo, rewind and fork.

import * as vscode from "vscode";
import type { Rewound } from "../shared/protocol";
import type { ChatView } from "./chatView";
import type { Diffs } from "./diffs";
import type { Server } from "./server";
import type { CurrentSession } from "./session";
import { notify, type Commands } from "./workbench";

const SCOPES = [
  { scope: "both", label: "Files and conversation" },
  { scope: "files", label: "Files only", description: "The conversation stays" },
  { scope: "conversation", label: "Conversation only", description: "The files stay as they are" },
] as const;

export function historyCommands(server: Server, session: CurrentSession, chat: ChatView, diffs: Diffs): Commands {
  function show({ message, prompt }: Rewound, canRedo: boolean) {
    const actions = canRedo ? [{ label: "Redo", command: "redo" }] : [];
    session.note.value = { level: "info", text: message, isMarkdown: true, actions };
    if (!chat.isVisible) notify("info", message, actions);
    if (prompt) chat.restore(prompt);
  }

  return {
    async undo() {
      const { sessionId } = await session.require();
      show(await server.request("sculler/session/undo", { sessionId }), true);
    },
    async redo() {
      const { sessionId } = await session.require();
      show(await server.request("sculler/session/redo", { sessionId }), false);
    },
    async rewind(position: number) {
      const { sessionId } = await session.require();
      const choice = await vscode.window.showQuickPick(SCOPES, {
        title: "Rewind to before this prompt",
        placeHolder: "What to take back",
      });
      if (choice)
        show(await server.request("sculler/session/rewind", { sessionId, position, scope: choice.scope }), true);
    },
    async fork(position: number, prompt: string) {
      const { sessionId } = await session.require();
      await session.open((await server.request("sculler/session/fork", { sessionId, position })).sessionId);
      chat.restore(prompt);
    },
    showTurnDiff: (position: number) => diffs.show(position),
    showSessionDiff: () => diffs.show(),
  };
}
