import { signal } from "@preact/signals-core";
import * as vscode from "vscode";
import { CloseAction, ErrorAction, LanguageClient, RevealOutputChannelOn } from "vscode-languageclient/node";
import type { Action, Banner } from "../shared/bridge";
import {
  failureOf,
  PROTOCOL_VERSION,
  type ClientOptions,
  type Envelope,
  type Notifications,
  type Request,
} from "../shared/protocol";
import { findBinary, neutralFolder } from "./binary";
import { editorRequests } from "./knowledge";

const MAX_CRASHES = 5;
const CRASH_WINDOW_MS = 60_000;

const OPTIONS: ClientOptions = {
  version: PROTOCOL_VERSION,
  chat: true,
  dialogs: true,
  save: true,
  diagnostics: true,
  query: true,
};
const RESTART: Action = { label: "Try again", command: "restart" };
const SHOW_LOG: Action = { label: "Show log", command: "showLog" };
const SET_PATH: Action = { label: "Open the setting", command: "openSettings" };

/** An error that comes with buttons that fix it. */
export class Problem extends Error {
  constructor(
    message: string,
    readonly actions: Action[],
  ) {
    super(message);
  }
}

/** Failures are shown in the chat, so the library's own pop-ups would only repeat them. */
class QuietClient extends LanguageClient {
  override error(message: string, data?: unknown): void {
    super.error(message, data, false);
  }
}

/** The `sculler lsp` process: started on first use, and again when it dies. */
export class Server {
  readonly log = vscode.window.createOutputChannel("Sculler", { log: true });
  readonly problem = signal<Banner>();
  private readonly events = new vscode.EventEmitter<Envelope>();
  readonly onEvent = this.events.event;
  private readonly starts = new vscode.EventEmitter<void>();
  readonly onStart = this.starts.event;
  private client?: Promise<LanguageClient>;
  private running?: LanguageClient;
  private crashes: number[] = [];

  constructor(private readonly extension: vscode.Uri) {}

  readonly request: Request = async (method, params) => (await this.start()).sendRequest(method, params);

  focus(params: Notifications["sculler/editor/focus"]): void {
    this.running?.sendNotification("sculler/editor/focus", params).catch(this.logError);
  }

  readonly logError = (error: unknown): void => this.log.error(failureOf(error).message);

  start(): Promise<LanguageClient> {
    return (this.client ??= this.announce(this.launch()));
  }

  /** Does nothing if the server was never wanted. */
  async restart(): Promise<void> {
    if (!this.client) return;
    this.crashes = [];
    this.client = this.announce(this.stop().then(() => this.launch()));
    await this.client.catch(this.logError);
  }

  async stop(): Promise<void> {
    const client = await this.client?.catch(() => undefined);
    this.running = undefined;
    await client?.dispose().catch(this.logError);
  }

  private announce(launch: Promise<LanguageClient>): Promise<LanguageClient> {
    launch.then(
      (client) => {
        this.running = client;
        this.problem.value = undefined;
        this.starts.fire();
      },
      (error: unknown) => {
        const actions = error instanceof Problem ? error.actions : [RESTART, SHOW_LOG];
        this.problem.value = { level: "error", text: failureOf(error).message, actions };
      },
    );
    return launch;
  }

  private async launch(): Promise<LanguageClient> {
    if (!vscode.workspace.isTrusted) {
      const trust = { label: "Manage trust", command: "manageTrust" };
      throw new Problem("Sculler edits files and runs commands, so it starts only in a trusted workspace.", [trust]);
    }
    if (this.crashes.length >= MAX_CRASHES) throw new Error(`Sculler stopped ${MAX_CRASHES} times in a minute.`);
    const command = await findBinary(this.extension).catch((error: unknown) => {
      throw new Problem(failureOf(error).message, [SET_PATH, RESTART]);
    });
    const client = this.createClient(command);
    await client.start().catch((error: unknown) => {
      throw new Problem(`${command} did not start. ${failureOf(error).message}`, [RESTART, SHOW_LOG, SET_PATH]);
    });
    const offered = client.initializeResult?.capabilities.experimental as { sculler?: { version: number } } | undefined;
    if (offered?.sculler?.version === PROTOCOL_VERSION) return client;
    await client.dispose().catch(this.logError);
    throw new Problem(`${command} and this extension are of different versions. Update the older one.`, [SET_PATH]);
  }

  private createClient(command: string): LanguageClient {
    const client: LanguageClient = new QuietClient(
      "sculler",
      "Sculler",
      { command, args: ["lsp"], options: { cwd: neutralFolder } },
      {
        documentSelector: [{ scheme: "file" }],
        initializationOptions: { sculler: OPTIONS },
        initializationFailedHandler: () => false,
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        errorHandler: {
          error: () => ({ action: ErrorAction.Continue, handled: true }),
          closed: () => {
            if (client === this.running) this.recover();
            return { action: CloseAction.DoNotRestart, handled: true, message: "The server stopped." };
          },
        },
      },
    );
    client.onNotification("sculler/event", (envelope: Envelope) => this.events.fire(envelope));
    for (const [method, handler] of Object.entries(editorRequests))
      client.onRequest(method, handler as (params: unknown) => unknown);
    return client;
  }

  private recover(): void {
    const now = Date.now();
    this.crashes = [...this.crashes.filter((time) => now - time < CRASH_WINDOW_MS), now];
    this.running = undefined;
    this.client = this.announce(this.launch());
  }
}
