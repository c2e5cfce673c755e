import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Answer, Ask } from "../shared/protocol";
import { Icon, Sentence } from "./controls";
import { Diff, visible } from "./Diff";
import { Code } from "./Markdown";
import { Questions } from "./Questions";
import { asks, promptBox, report, request } from "./store";

type Props<T extends Ask["subject"]["type"]> = Extract<Ask["subject"], { type: T }> & {
  answer: (answer: Answer) => void;
};

function Permission({ reasons, command, diffs, always, answer }: Props<"permission">): JSX.Element {
  const [message, setMessage] = useState("");
  function refuse(event: Event) {
    event.preventDefault();
    if (message.trim()) answer({ redirect: message });
  }
  return (
    <>
      <div class="subject">
        {command && (
          <pre class="command">
            <Code text={visible(command)} language="bash" />
          </pre>
        )}
        {diffs.map((diff) => (
          <Diff key={diff.path} diff={diff} />
        ))}
        {reasons.map((reason) => (
          <p key={reason} class="dim">
            <Sentence text={visible(reason)} />
          </p>
        ))}
      </div>
      <div class="buttons">
        <button type="button" class="button" onClick={() => answer("once")}>
          Allow once
        </button>
        {always && (
          <button type="button" class="button secondary" onClick={() => answer("always")}>
            {always}
          </button>
        )}
        <button type="button" class="button secondary" onClick={() => answer("refuse")}>
          Refuse
        </button>
      </div>
      <form class="row" onSubmit={refuse}>
        <input
          type="text"
          class="rest"
          aria-label="Refuse with a message"
          placeholder="Refuse, and say what to do instead"
          value={message}
          onInput={(event) => setMessage(event.currentTarget.value)}
        />
        {message.trim() && <button class="button secondary">Send</button>}
      </form>
    </>
  );
}

function Confirmation({ body, yes, no, answer }: Props<"confirmation">): JSX.Element {
  return (
    <>
      <div class="subject" tabIndex={0}>
        <p>{visible(body)}</p>
      </div>
      <div class="buttons">
        <button type="button" class="button" onClick={() => answer("once")}>
          {yes}
        </button>
        <button type="button" class="button secondary" onClick={() => answer("refuse")}>
          {no}
        </button>
      </div>
    </>
  );
}

/** The title would often repeat the command or the question below it. */
function headingOf({ title, subject }: Ask): string {
  if (subject.type === "questions") return subject.questions.length === 1 ? "A question" : "Some questions";
  return subject.type === "permission" && subject.command ? "Run this command?" : title;
}

/** The second half of a double click would land on the next ask, unread. */
function ignoreSecondClick(event: MouseEvent): void {
  if (event.detail > 1) event.stopPropagation();
}

/** One at a time, oldest first. It never takes the focus, so a key meant for something else cannot answer it. */
export function Asks(): JSX.Element | null {
  const [ask, ...later] = asks.value ?? [];
  if (!ask) return null;
  const { id, title, source, subject } = ask;
  function answer(answer: Answer) {
    request("sculler/ask/answer", { askId: id, answer }).catch(report);
    promptBox()?.focus();
  }
  return (
    <section
      key={id}
      class="ask"
      role="alertdialog"
      aria-label={title}
      tabIndex={-1}
      onClickCapture={ignoreSecondClick}
    >
      <h2 class="row">
        <Icon name={subject.type === "permission" ? "shield" : "question"} />
        <span class="clipped rest" title={title}>
          {headingOf(ask)}
        </span>
        {later.length > 0 && <span class="badge">{later.length} more</span>}
      </h2>
      {source && <p class="dim">From {source}</p>}
      {subject.type === "permission" && <Permission {...subject} answer={answer} />}
      {subject.type === "confirmation" && <Confirmation {...subject} answer={answer} />}
      {subject.type === "questions" && <Questions questions={subject.questions} answer={answer} />}
    </section>
  );
}
