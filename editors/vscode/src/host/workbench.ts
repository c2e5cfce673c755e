// Small things that several features need from VS Code.

import { effect } from "@preact/signals-core";
import * as vscode from "vscode";
import type { Action } from "../shared/bridge";

/** By name without `sculler.`. */
export type Commands = Record<string, (...args: never[]) => unknown>;

export type Subscription = { dispose(): unknown };

export async function runCommand(name: string, ...args: unknown[]): Promise<void> {
  await vscode.commands.executeCommand(`sculler.${name}`, ...args);
}

export const watch = (draw: () => void): vscode.Disposable => new vscode.Disposable(effect(draw));

export function debounce(action: () => void, delayMs: number): () => void {
  let timer: NodeJS.Timeout | undefined;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, delayMs);
  };
}

export function notify(level: "info" | "error", text: string, actions: Action[] = [], ...args: unknown[]): void {
  const show = level === "error" ? vscode.window.showErrorMessage : vscode.window.showInformationMessage;
  // A notification turns `[label](command:…)` into a link that runs the command.
  void show(text.replaceAll("](", "] ("), ...actions.map(({ label }) => label)).then(async (label) => {
    const action = actions.find((action) => action.label === label);
    if (action) await runCommand(action.command, ...args);
  });
}

export function activeEditor(): vscode.TextEditor {
  const editor = vscode.window.activeTextEditor;
  if (!editor) throw new Error("Open a file first.");
  return editor;
}

/** From 1, inclusive. A selection that ends at the start of a line leaves that line out. */
export function selectedLines({ selection: { start, end } }: vscode.TextEditor): {
  firstLine: number;
  lastLine: number;
} {
  return {
    firstLine: start.line + 1,
    lastLine: end.character === 0 && end.line > start.line ? end.line : end.line + 1,
  };
}

export async function showLine(path: string, line?: number): Promise<void> {
  const selection = line === undefined ? undefined : new vscode.Range(line, 0, line, 0);
  await vscode.commands.executeCommand("vscode.open", vscode.Uri.file(path), { selection });
}
