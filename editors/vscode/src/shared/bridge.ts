// What the extension and its chat page may ask of each other.

import { createBirpc, type BirpcReturn } from "birpc";
import { failureOf, type Attachment, type Envelope, type Method, type Params, type PendingFile } from "./protocol";

/** A command's name without `sculler.`. */
export type Action = { label: string; command: string };
export type Banner = { level: "info" | "error"; text: string; isMarkdown?: boolean; actions: Action[] };
export type ChangedFile = Pick<PendingFile, "path" | "status"> & { added: number; removed: number };

export type ChatState = {
  /** A new object with another `opening` means that the session must be read afresh. */
  session?: { id: string; opening: number };
  /** Why there is no server. It stays until it is fixed. */
  problem?: Banner;
  note?: Banner;
  changes: ChangedFile[];
};

export interface Host {
  ready(): void;
  request(method: Method, params: Params<Method>): Promise<unknown>;
  /** To the current session, once there is one: the page may not have heard yet of a restart. */
  prompt(input: Omit<Params<"sculler/session/prompt">, "sessionId">): Promise<unknown>;
  run(command: string, ...args: unknown[]): Promise<void>;
}

export interface Page {
  show(state: ChatState): void;
  receive(envelopes: Envelope[]): void;
  attach(attachment: Attachment): void;
  /** Puts text back into the input, before any draft. */
  restore(text: string): void;
  focus(): void;
}

export function connect<Remote extends object, Local extends object>(
  local: Local,
  post: (message: unknown) => void,
  on: (listener: (message: unknown) => void) => void,
): BirpcReturn<Remote, Local> {
  return createBirpc<Remote, Local>(local, {
    post,
    on,
    // An undo can wait on the user for any time.
    timeout: -1,
    serialize: (message: { e?: unknown }) => (message.e ? { ...message, e: failureOf(message.e) } : message),
  });
}
