import { extname } from "node:path";
import * as vscode from "vscode";
import { checkImage, IMAGE_TYPES } from "../shared/images";
import type { Attachment } from "../shared/protocol";
import type { ChatView } from "./chatView";
import { diagnosticsOf } from "./knowledge";
import { activeEditor, runCommand, selectedLines, type Commands } from "./workbench";

const SOURCES = [
  { label: "$(selection) Selection", command: "addSelection" },
  { label: "$(file) Current file", command: "addFile" },
  { label: "$(warning) Problems in the current file", command: "addProblems" },
  { label: "$(file-media) Image…", command: "addImage" },
];

const nameOf = (uri: vscode.Uri) => vscode.workspace.asRelativePath(uri);
const imageType = (uri: vscode.Uri) => IMAGE_TYPES[extname(uri.path).slice(1).toLowerCase()];

async function image(uri: vscode.Uri): Promise<Attachment> {
  const mime = imageType(uri) ?? "";
  checkImage(nameOf(uri), mime, (await vscode.workspace.fs.stat(uri)).size);
  return { type: "image", mime, data: Buffer.from(await vscode.workspace.fs.readFile(uri)).toString("base64") };
}

async function file(uri: vscode.Uri): Promise<Attachment> {
  if (imageType(uri)) return image(uri);
  if (uri.scheme === "file") return { type: "file", path: uri.fsPath };
  return { type: "text", name: nameOf(uri), text: (await vscode.workspace.openTextDocument(uri)).getText() };
}

function selection(editor: vscode.TextEditor): Attachment {
  const { document } = editor;
  if (document.uri.scheme === "file") return { type: "file", path: document.uri.fsPath, ...selectedLines(editor) };
  const range = editor.selection.isEmpty ? document.lineAt(editor.selection.active).range : editor.selection;
  return { type: "text", name: `Selection in ${nameOf(document.uri)}`, text: document.getText(range) };
}

function problems(uri: vscode.Uri): Attachment {
  const name = nameOf(uri);
  const lines = diagnosticsOf(uri).map(
    ({ range: { start }, severity, message }) =>
      `${name}:${start.line + 1}:${start.character + 1}: ${severity}: ${message}`,
  );
  if (!lines.length) throw new Error(`${name} has no problems.`);
  return { type: "text", name: `Problems in ${name}`, text: lines.join("\n") };
}

export function attachmentCommands(chat: ChatView): Commands {
  return {
    addSelection: () => chat.attach(selection(activeEditor())),
    addProblems: () => chat.attach(problems(activeEditor().document.uri)),
    /** The explorer passes all the selected files second. */
    async addFile(clicked?: vscode.Uri, selected?: unknown) {
      const uris = Array.isArray(selected) ? (selected as vscode.Uri[]) : [clicked ?? activeEditor().document.uri];
      for (const uri of uris) await chat.attach(await file(uri));
    },
    async addImage() {
      const uris = await vscode.window.showOpenDialog({
        canSelectMany: true,
        openLabel: "Attach",
        filters: { Images: Object.keys(IMAGE_TYPES) },
      });
      for (const uri of uris ?? []) await chat.attach(await image(uri));
    },
    async pickAttachment() {
      const source = await vscode.window.showQuickPick(SOURCES, {
        placeHolder: "Add to the prompt, or type @ there for any file",
      });
      if (source) await runCommand(source.command);
    },
  };
}
