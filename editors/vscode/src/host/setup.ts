// The commands that put a first run right.

import * as vscode from "vscode";
import { findBinary } from "./binary";
import type { Server } from "./server";
import type { CurrentSession } from "./session";
import type { Commands } from "./workbench";

function closed(terminal: vscode.Terminal): Promise<void> {
  return new Promise((resolve) => {
    const listener = vscode.window.onDidCloseTerminal((other) => {
      if (other !== terminal) return;
      listener.dispose();
      resolve();
    });
  });
}

export function setupCommands(extension: vscode.Uri, server: Server, session: CurrentSession): Commands {
  return {
    /** The key is typed to Sculler itself, so the extension never holds it. */
    async signIn() {
      await server.start();
      const shellPath = await findBinary(extension);
      const terminal = vscode.window.createTerminal({
        name: "Sculler key",
        shellPath,
        shellArgs: ["auth", "login"],
        isTransient: true,
      });
      terminal.show();
      await closed(terminal);
      if (terminal.exitStatus?.code !== 0) return;
      const feed = session.feed.peek();
      await (feed ? session.open(feed.sessionId) : server.restart());
      session.note.value = { level: "info", text: "The key is saved.", actions: [] };
    },
    async restart() {
      await server.restart();
      await server.start();
    },
    showLog: () => server.log.show(),
    openSettings: () => vscode.commands.executeCommand("workbench.action.openSettings", "sculler.path"),
    manageTrust: () => vscode.commands.executeCommand("workbench.trust.manage"),
    openFolder: () => vscode.commands.executeCommand("vscode.openFolder"),
  };
}
