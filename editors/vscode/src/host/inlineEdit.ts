import * as vscode from "vscode";
import type { Event, Params } from "../shared/protocol";
import type { Review } from "./review";
import { Problem, type Server } from "./server";
import { SIGN_IN, type CurrentSession } from "./session";
import { activeEditor, notify, selectedLines } from "./workbench";

type TurnEnd = Extract<Event, { type: "turnEnded" }>;

const OPEN_CHAT = { label: "Open the chat", command: "openChat" };

/** Gives nothing if the edit was withdrawn, or the server restarted. */
async function runTurn(
  server: Server,
  params: Params<"sculler/session/inlineEdit">,
  token: vscode.CancellationToken,
): Promise<TurnEnd | undefined> {
  const { sessionId } = params;
  const accepted = server.request("sculler/session/inlineEdit", params);
  const listeners: vscode.Disposable[] = [];
  try {
    return await new Promise((resolve, reject) => {
      // The turn can end before its id is known.
      const withId = (use: (inputId: string) => unknown) =>
        void accepted.then(({ inputId }) => use(inputId)).catch(reject);
      async function cancel(inputId: string) {
        const { withdrawn } = await server.request("sculler/input/withdraw", { sessionId, inputId });
        if (!withdrawn) await server.request("sculler/session/cancel", { sessionId });
        resolve(undefined);
      }
      function follow(event: Event, inputId: string) {
        if (event.type !== "turnEnded") return;
        if (event.inputIds.includes(inputId)) resolve(event);
        // After a cancel, waiting input stays waiting.
        else if (event.outcome === "cancelled") resolve(undefined);
      }
      accepted.catch(reject);
      server.onEvent(
        (envelope) => {
          if (envelope.sessionId === sessionId) withId((inputId) => follow(envelope.event, inputId));
        },
        undefined,
        listeners,
      );
      server.onStart(() => resolve(undefined), undefined, listeners);
      token.onCancellationRequested(() => withId(cancel), undefined, listeners);
    });
  } finally {
    vscode.Disposable.from(...listeners).dispose();
  }
}

/** Changes the selected lines from one instruction. The result is reviewed like any other change. */
export async function inlineEdit(server: Server, session: CurrentSession, review: Review): Promise<void> {
  const editor = activeEditor();
  const { uri } = editor.document;
  if (uri.scheme !== "file") throw new Error("Save this to a file first.");
  const { sessionId } = await session.require();
  const { firstLine, lastLine } = selectedLines(editor);
  const lines = firstLine === lastLine ? `line ${firstLine}` : `lines ${firstLine} to ${lastLine}`;
  const instruction = await vscode.window.showInputBox({
    title: `Edit ${lines}`,
    placeHolder: "What should change?",
    ignoreFocusOut: true,
  });
  if (!instruction?.trim()) return;

  const working = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: new vscode.ThemeColor("editor.wordHighlightBackground"),
  });
  editor.setDecorations(working, [new vscode.Range(firstLine - 1, 0, lastLine - 1, 0)]);
  const progress = {
    location: vscode.ProgressLocation.Notification,
    title: `Sculler is editing ${lines}`,
    cancellable: true,
  };
  const params = { sessionId, path: uri.fsPath, firstLine, lastLine, instruction };
  const end = await vscode.window.withProgress(progress, (_, token) =>
    runTurn(server, params, token).finally(() => working.dispose()),
  );
  if (end?.error) throw new Problem(end.error, [end.errorKind === "credentials" ? SIGN_IN : OPEN_CHAT]);
  await review.refresh();
  if (end && end.outcome !== "cancelled" && !review.of(uri))
    notify("info", "Sculler did not change this file.", [OPEN_CHAT]);
}
