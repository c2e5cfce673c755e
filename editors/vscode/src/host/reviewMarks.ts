// Draws the pending hunks in the editor.

import * as vscode from "vscode";
import { count } from "../shared/format";
import type { Hunk } from "../shared/protocol";
import type { Review } from "./review";
import type { Subscription } from "./workbench";

const MAX_SHOWN_CHARACTERS = 100;
const MAX_HOVER_LINES = 200;

const colour = (id: string) => new vscode.ThemeColor(id);

/** A removal stands at the line that follows it, or at the last line. */
export function hunkRange(document: vscode.TextDocument, { start, count }: Hunk): vscode.Range {
  const line = (number: number) => document.lineAt(Math.min(number, document.lineCount - 1)).range;
  return line(start).union(line(start + Math.max(count - 1, 0)));
}

function mark(document: vscode.TextDocument, hunk: Hunk): vscode.DecorationOptions {
  const before = hunk.removed
    .slice(0, MAX_HOVER_LINES)
    .map((line) => `-${line}`)
    .join("\n");
  const hoverMessage = before ? new vscode.MarkdownString().appendCodeblock(before, "diff") : undefined;
  return { range: hunkRange(document, hunk), hoverMessage };
}

/** An extension cannot put lines between lines, so each old line goes beside the one that took its place. */
function oldText(document: vscode.TextDocument, hunk: Hunk): vscode.DecorationOptions[] {
  const room = Math.max(hunk.count, 1);
  return hunk.removed.slice(0, room).map((line, index) => {
    const more = index === room - 1 && hunk.removed.length > room ? " …" : "";
    const { end } = hunkRange(document, { ...hunk, start: hunk.start + index, count: 1 });
    const contentText = line.trim().slice(0, MAX_SHOWN_CHARACTERS) + more;
    return { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } };
  });
}

function lenses(document: vscode.TextDocument, hunk: Hunk): vscode.CodeLens[] {
  const range = hunkRange(document, hunk);
  const lens = (title: string, command: string, tooltip: string) =>
    new vscode.CodeLens(range, { title, tooltip, command: `sculler.${command}`, arguments: [document.uri, hunk.id] });
  const size = [
    hunk.count && `${count(hunk.count, "line")} added`,
    hunk.removed.length && `${hunk.removed.length} removed`,
  ];
  return [
    lens("$(check)\u00a0Keep", "keepHunk", "Keep this change"),
    lens("$(discard)\u00a0Revert", "revertHunk", "Revert this change"),
    lens(
      `+${hunk.count} −${hunk.removed.length}`,
      "compare",
      `${size.filter(Boolean).join(", ")}. Compare side by side`,
    ),
  ];
}

export function markChanges(review: Review): Subscription[] {
  const added = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    backgroundColor: colour("diffEditor.insertedLineBackground"),
    // High contrast themes have no background for this, so there is a bar too.
    borderColor: colour("editorGutter.addedBackground"),
    borderStyle: "solid",
    borderWidth: "0 0 0 2px",
    overviewRulerColor: colour("editorOverviewRuler.addedForeground"),
  });
  const removed = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: colour("editorGutter.deletedBackground"),
    borderStyle: "dashed",
    borderWidth: "1px 0 0 0",
    overviewRulerColor: colour("editorOverviewRuler.deletedForeground"),
  });
  const old = vscode.window.createTextEditorDecorationType({
    after: {
      margin: "0 0 0 3ch",
      color: colour("descriptionForeground"),
      backgroundColor: colour("diffEditor.removedLineBackground"),
      textDecoration: "line-through",
    },
  });
  const lensChanges = new vscode.EventEmitter<void>();
  const hunksIn = (document: vscode.TextDocument) => review.of(document.uri)?.hunks ?? [];

  function draw() {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      // A side of a diff has no column, and shows the changes already.
      const hunks = editor.viewColumn === undefined ? [] : hunksIn(document);
      editor.setDecorations(
        added,
        hunks.filter(({ count }) => count > 0).map((hunk) => mark(document, hunk)),
      );
      editor.setDecorations(
        removed,
        hunks.filter(({ count }) => count === 0).map((hunk) => mark(document, hunk)),
      );
      editor.setDecorations(
        old,
        hunks.flatMap((hunk) => oldText(document, hunk)),
      );
    }
    lensChanges.fire();
  }

  return [
    added,
    removed,
    old,
    lensChanges,
    new vscode.Disposable(review.files.subscribe(draw)),
    vscode.window.onDidChangeVisibleTextEditors(draw),
    vscode.workspace.onDidChangeConfiguration(() => lensChanges.fire()),
    vscode.languages.registerCodeLensProvider(
      { scheme: "file" },
      {
        onDidChangeCodeLenses: lensChanges.event,
        provideCodeLenses: (document) =>
          vscode.workspace.getConfiguration("sculler").get("reviewLenses")
            ? hunksIn(document).flatMap((hunk) => lenses(document, hunk))
            : [],
      },
    ),
  ];
}
