// What the user has typed and attached. VS Code stores it, so it outlives the server and the window.

import { effect, signal } from "@preact/signals";
import type { Attachment } from "../shared/protocol";
import { vscode } from "./vscode";

const stored = vscode.getState() as { text: string; attachments: Attachment[] } | undefined;

export const text = signal(stored?.text ?? "");
export const attachments = signal(stored?.attachments ?? []);

// Images are too large to store on each keystroke.
effect(() =>
  vscode.setState({ text: text.value, attachments: attachments.value.filter(({ type }) => type !== "image") }),
);

export function attach(attachment: Attachment): void {
  const isNew = attachments.value.every((other) => JSON.stringify(other) !== JSON.stringify(attachment));
  if (isNew) attachments.value = [...attachments.value, attachment];
}

export function restore(earlier: string): void {
  if (earlier !== text.value) text.value = [earlier, text.value].filter(Boolean).join("\n\n");
}
