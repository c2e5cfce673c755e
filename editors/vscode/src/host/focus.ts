import * as vscode from "vscode";
import { toRange } from "./knowledge";
import type { Server } from "./server";
import { debounce } from "./workbench";

/** Tells the server which file and selection the user is looking at. */
export function reportFocus(server: Server): vscode.Disposable[] {
  function report() {
    const editor = vscode.window.activeTextEditor;
    const isFile = editor?.document.uri.scheme === "file";
    server.focus(isFile ? { uri: editor.document.uri.toString(), selection: toRange(editor.selection) } : {});
  }
  const reportSoon = debounce(report, 100);
  return [
    server.onStart(report),
    vscode.window.onDidChangeActiveTextEditor(report),
    vscode.window.onDidChangeTextEditorSelection(reportSoon),
  ];
}
