// The page's state, and its line to the extension.

import { batch, computed, signal } from "@preact/signals";
import { connect, type ChatState, type Host, type Page } from "../shared/bridge";
import { Feed } from "../shared/feed";
import { failureOf, type Request, type Snapshot } from "../shared/protocol";
import { attach, restore } from "./draft";
import { vscode } from "./vscode";

export const chat = signal<ChatState>({ changes: [] });
export const root = signal<Feed>();
/** A subagent whose transcript is shown in place of the session's. */
export const child = signal<Feed>();
export const session = computed(() => root.value?.state.value);

/** A part of the session that changes only when that part does, and not with each token. */
function part<K extends keyof Snapshot>(key: K) {
  return computed(() => session.value?.[key]);
}
export const asks = part("asks");
export const busy = part("busy");
export const choices = part("choices");
export const info = part("session");
export const jobs = part("jobs");
export const todos = part("todos");
export const usage = part("usage");
export const waiting = part("waiting");

/** The old session stays on show until this one has loaded. */
let incoming: Feed | undefined;

async function follow(sessionId: string | undefined): Promise<void> {
  const feed = (incoming = sessionId === undefined ? undefined : new Feed(sessionId, request, report));
  await feed?.open();
  if (feed !== incoming) return;
  batch(() => {
    root.value = feed;
    child.value = undefined;
  });
}

const page: Page = {
  show(state) {
    if (state.session?.opening !== chat.value.session?.opening) follow(state.session?.id).catch(report);
    chat.value = state;
  },
  receive(envelopes) {
    batch(() => {
      for (const envelope of envelopes) for (const feed of [incoming, child.value]) feed?.receive(envelope);
    });
  },
  attach,
  restore,
  focus: () => (document.querySelector<HTMLElement>(".ask") ?? promptBox())?.focus(),
};

export const host = connect<Host, Page>(
  page,
  (message) => vscode.postMessage(message),
  (listener) => addEventListener("message", ({ data }) => listener(data)),
);

export const request = host.request as Request;
export const promptBox = (): HTMLElement | null => document.getElementById("prompt");

/** Runs one of the extension's commands, which report their own errors. */
export function run(command: string, ...args: unknown[]): void {
  void host.run(command, ...args);
}

export function report(error: unknown): void {
  run("reportError", failureOf(error));
}

export function showSubagent(sessionId: string): void {
  child.value = new Feed(sessionId, request, report);
  child.value.open().catch(report);
}

export function relative(path: string): string {
  const cwd = info.peek()?.cwd ?? "";
  const isInside = path.toLowerCase().startsWith(cwd.toLowerCase()) && /[/\\]/.test(path.charAt(cwd.length));
  return isInside ? path.slice(cwd.length + 1) : path;
}
