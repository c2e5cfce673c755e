import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Completion } from "../shared/protocol";
import { Icon } from "./controls";
import * as draft from "./draft";
import { info, request } from "./store";

const ICONS: Record<Completion["kind"], string> = { command: "terminal", file: "file", agent: "hubot" };

/** `start` and `end` bound the text that an item replaces. */
type Offer = { items: Completion[]; start: number; end: number; index: number };

export type Completions = {
  list: JSX.Element | undefined;
  /** The id of the highlighted option. */
  active: string | undefined;
  update: (box: HTMLTextAreaElement) => void;
  close: () => void;
  /** True if the list used the key. */
  press: (key: string) => boolean;
};

export function useCompletions(box: { current: HTMLTextAreaElement | null }): Completions {
  const [offer, setOffer] = useState<Offer>();
  const latest = useRef(0);

  function close() {
    latest.current++;
    setOffer(undefined);
  }

  function update({ value, selectionStart: end }: HTMLTextAreaElement) {
    const text = value.slice(0, end);
    const sessionId = info.value?.id;
    const word = text.split(/\s/).pop() ?? "";
    if (!sessionId || !/[/@]/.test(word)) {
      close();
      return;
    }
    const asked = ++latest.current;
    // Until the answer comes, the old items stand for the word as it is now.
    setOffer((old) => old && { ...old, end });
    request("sculler/session/complete", { sessionId, text }).then(({ prefix, items }) => {
      if (asked === latest.current)
        setOffer(items.length ? { items, start: end - prefix.length, end, index: 0 } : undefined);
    }, close);
  }

  function accept({ label }: Completion) {
    if (!offer || !box.current) return;
    box.current.setRangeText(label.endsWith("/") ? label : `${label} `, offer.start, offer.end, "end");
    draft.text.value = box.current.value;
    close();
    update(box.current);
  }

  function press(key: string): boolean {
    const item = offer?.items[offer.index];
    if (!offer || !item) return false;
    const move = (by: number) =>
      setOffer({ ...offer, index: (offer.index + by + offer.items.length) % offer.items.length });
    const isTypedOut = draft.text.value.slice(offer.start, offer.end) === item.label;
    if (key === "ArrowDown") move(1);
    else if (key === "ArrowUp") move(-1);
    else if (key === "Escape") close();
    else if (key === "Tab" || (key === "Enter" && !isTypedOut)) accept(item);
    else return false;
    return true;
  }

  const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });
  const list = offer && (
    <ul id="completions" role="listbox" aria-label="Completions" onMouseDown={(event) => event.preventDefault()}>
      {offer.items.map((item, index) => (
        <li
          key={item.label}
          id={`completion-${index}`}
          class="row"
          role="option"
          aria-selected={index === offer.index}
          ref={index === offer.index ? reveal : undefined}
          onClick={() => accept(item)}
        >
          <Icon name={ICONS[item.kind]} />
          <span class="clipped">{item.label}</span>
          <span class="clipped dim rest">{item.description}</span>
        </li>
      ))}
    </ul>
  );
  return { list, active: offer && `completion-${offer.index}`, update, close, press };
}
