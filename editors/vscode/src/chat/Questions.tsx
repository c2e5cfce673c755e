import type { JSX } from "preact";
import { useId, useState } from "preact/hooks";
import type { Answer, Question } from "../shared/protocol";

type Reply = { picked: string[]; typed: string };

const NO_REPLY: Reply = { picked: [], typed: "" };

function Field({
  question,
  options,
  multiple,
  reply,
  onChange,
}: Question & { reply: Reply; onChange: (reply: Reply) => void }): JSX.Element {
  const name = useId();
  function toggle(label: string) {
    if (!multiple) onChange({ picked: [label], typed: "" });
    else
      onChange({
        ...reply,
        picked: reply.picked.includes(label)
          ? reply.picked.filter((other) => other !== label)
          : [...reply.picked, label],
      });
  }
  const kind = multiple ? ({ type: "checkbox" } as const) : ({ type: "radio" } as const);
  return (
    <fieldset>
      <legend>{question}</legend>
      {options.map(({ label, description }) => (
        <label key={label}>
          <input {...kind} name={name} checked={reply.picked.includes(label)} onChange={() => toggle(label)} />
          <span>
            {label} <span class="dim">{description}</span>
          </span>
        </label>
      ))}
      <input
        type="text"
        aria-label="Your own answer"
        placeholder="Your own answer"
        value={reply.typed}
        onInput={(event) => onChange({ picked: multiple ? reply.picked : [], typed: event.currentTarget.value })}
      />
    </fieldset>
  );
}

export function Questions({
  questions,
  answer,
}: {
  questions: Question[];
  answer: (answer: Answer) => void;
}): JSX.Element {
  const [replies, setReplies] = useState(questions.map(() => NO_REPLY));
  const chosen = replies.map(({ picked, typed }) => (typed.trim() ? [...picked, typed.trim()] : picked));
  function submit(event: Event) {
    event.preventDefault();
    answer({ chosen });
  }
  return (
    <form class="questions" onSubmit={submit}>
      <div class="subject">
        {questions.map((question, index) => (
          <Field
            key={index}
            {...question}
            reply={replies[index] ?? NO_REPLY}
            onChange={(reply) => setReplies(replies.with(index, reply))}
          />
        ))}
      </div>
      <div class="buttons">
        <button class="button" disabled={chosen.some(({ length }) => length === 0)}>
          Answer
        </button>
        <button type="button" class="button secondary" onClick={() => answer("refuse")}>
          Skip
        </button>
      </div>
    </form>
  );
}
