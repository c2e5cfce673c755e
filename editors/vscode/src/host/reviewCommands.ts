import { basename } from "node:path";
import * as vscode from "vscode";
import type { Diffs } from "./diffs";
import type { Review } from "./review";
import { hunkRange } from "./reviewMarks";
import { activeEditor, showLine, type Commands } from "./workbench";

/** Menus and lenses pass a URI, the chat a path, and keys nothing. */
type Target = vscode.Uri | string | undefined;

const pathOf = (target: Target) =>
  typeof target === "string" ? target : (target ?? activeEditor().document.uri).fsPath;

export function reviewCommands(review: Review, diffs: Diffs): Commands {
  async function hunkAtCursor(): Promise<string> {
    await review.refresh();
    const { document, selection } = activeEditor();
    const hunk = review.of(document.uri)?.hunks.find((hunk) => hunkRange(document, hunk).contains(selection.active));
    if (!hunk) throw new Error("The cursor is not on one of Sculler's changes.");
    return hunk.id;
  }

  /** Goes on into the other changed files, and wraps round. */
  async function step(direction: 1 | -1): Promise<void> {
    await review.refresh();
    const editor = vscode.window.activeTextEditor;
    const places = review.files.value.flatMap(({ path, hunks }) => hunks.map(({ start }) => ({ path, start })));
    if (direction < 0) places.reverse();
    const isHere = ({ path }: { path: string }) => path === editor?.document.uri.fsPath;
    const isAhead = ({ start }: { start: number }) =>
      editor && direction * (Math.min(start, editor.document.lineCount - 1) - editor.selection.active.line) > 0;
    const place =
      places.find((place) => isHere(place) && isAhead(place)) ??
      places[(places.findLastIndex(isHere) + 1) % places.length];
    if (place) await showLine(place.path, place.start);
  }

  return {
    keepHunk: async (target: Target, id?: string) =>
      review.settle("keep", pathOf(target), id ?? (await hunkAtCursor())),
    revertHunk: async (target: Target, id?: string) =>
      review.settle("revert", pathOf(target), id ?? (await hunkAtCursor())),
    keepFile: (target: Target) => review.settle("keep", pathOf(target)),
    revertFile: (target: Target) => review.settle("revert", pathOf(target)),
    keepAll: () => review.settle("keep"),
    revertAll: () => review.settle("revert"),
    nextHunk: () => step(1),
    previousHunk: () => step(-1),
    async compare(target: Target) {
      const file = vscode.Uri.file(pathOf(target));
      const current = review.of(file)?.status === "deleted" ? diffs.empty(file) : file;
      await vscode.commands.executeCommand(
        "vscode.diff",
        diffs.original(file),
        current,
        `${basename(file.fsPath)} (Sculler's changes)`,
      );
    },
  };
}
