import { batch, signal } from "@preact/signals-core";
import type { Envelope, Event, Item, Request, Snapshot } from "./protocol";

function upsert<T extends { id: string }>(list: T[], entry: T): T[] {
  const index = list.findLastIndex(({ id }) => id === entry.id);
  return index < 0 ? [...list, entry] : list.with(index, entry);
}

function extend(items: Item[], { id, channel, text }: Extract<Event, { type: "delta" }>): Item[] {
  const item = items.findLast((item) => item.id === id);
  if (item?.type === "call") return upsert(items, { ...item, output: item.output + text });
  return channel === "output" ? items : upsert(items, { type: channel, id, text: (item?.text ?? "") + text });
}

function changeFrom(event: Event, state: Snapshot): Partial<Snapshot> {
  switch (event.type) {
    case "item":
      return { items: upsert(state.items, event.item) };
    case "delta":
      return { items: extend(state.items, event) };
    case "busy":
      return { busy: event.busy };
    case "waiting":
      return { waiting: event.inputs };
    case "todos":
      return { todos: event.todos };
    case "usage":
      return { usage: event.usage };
    case "title":
      return { session: { ...state.session, title: event.title } };
    case "choices":
      return { choices: event.choices };
    case "commands":
      return { commands: event.commands };
    case "ask":
      return { asks: upsert(state.asks, event.ask) };
    case "askClosed":
      return { asks: state.asks.filter(({ id }) => id !== event.askId) };
    case "job":
      return { jobs: upsert(state.jobs, event.job) };
    default:
      return {};
  }
}

/** One session's snapshot, kept current by its events. */
export class Feed {
  readonly state = signal<Snapshot>();
  /** The events that come while a snapshot is on its way. */
  private held?: Envelope[];
  private isPaging = false;

  constructor(
    readonly sessionId: string,
    private readonly request: Request,
    private readonly onError: (error: unknown) => void,
  ) {}

  async open(): Promise<void> {
    const held: Envelope[] = (this.held = []);
    const snapshot = await this.request("sculler/session/open", { sessionId: this.sessionId }).finally(() => {
      this.held = undefined;
    });
    batch(() => {
      this.state.value = snapshot;
      for (const envelope of held) this.receive(envelope);
    });
  }

  receive(envelope: Envelope): void {
    const { sessionId, seq, event } = envelope;
    const state = this.state.peek();
    if (sessionId !== this.sessionId) return;
    if (this.held) this.held.push(envelope);
    else if (!state || seq <= state.seq) return;
    else if (event.type === "reset" || seq > state.seq + 1) this.open().catch(this.onError);
    else this.state.value = { ...state, ...changeFrom(event, state), seq };
  }

  async loadEarlier(): Promise<void> {
    const before = this.state.peek()?.earlier;
    if (before === undefined || this.isPaging) return;
    this.isPaging = true;
    try {
      const { items, earlier } = await this.request("sculler/session/history", { sessionId: this.sessionId, before });
      const state = this.state.peek();
      if (state?.earlier === before) this.state.value = { ...state, items: [...items, ...state.items], earlier };
    } finally {
      this.isPaging = false;
    }
  }
}
