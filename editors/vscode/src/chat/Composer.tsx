import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { longUsage, shortUsage } from "../shared/format";
import type { Menu } from "../shared/protocol";
import { Attachments, takeImages } from "./Attachments";
import { useCompletions } from "./Completions";
import { Icon, IconButton } from "./controls";
import * as draft from "./draft";
import { busy, chat, child, choices, host, report, run, session, usage } from "./store";

const hasInput = () => draft.text.value.trim() !== "" || draft.attachments.value.length > 0;
const canSend = () => hasInput() && !chat.value.problem;

function send(delivery: "steer" | "queue"): void {
  if (!canSend()) return;
  const [text, attachments] = [draft.text.value, draft.attachments.value];
  draft.text.value = "";
  draft.attachments.value = [];
  child.value = undefined;
  host.prompt({ text, attachments, delivery }).catch((error: unknown) => {
    draft.restore(text);
    attachments.forEach(draft.attach);
    report(error);
  });
}

function Picker({ name, menu, command }: { name: string; menu: Menu; command: string }): JSX.Element {
  const label = `${name}: ${menu.current || "none"}`;
  return (
    <button type="button" class="picker" title={label} aria-label={label} onClick={() => run(command)}>
      <span class="clipped">{(menu.current !== "default" && menu.current.split("/").pop()) || name.toLowerCase()}</span>
      <Icon name="chevron-down" />
    </button>
  );
}

function Toolbar(): JSX.Element {
  const menus = choices.value;
  const isSteering = busy.value && hasInput();
  return (
    <div class="row toolbar">
      <IconButton icon="add" label="Add context" onClick={() => run("pickAttachment")} />
      {menus && <Picker name="Agent" menu={menus.agent} command="pickAgent" />}
      {menus && <Picker name="Model" menu={menus.model} command="pickModel" />}
      {menus && menus.effort.items.length > 1 && <Picker name="Effort" menu={menus.effort} command="pickEffort" />}
      <span class="rest" />
      {usage.value && usage.value.used > 0 && (
        <span class="dim usage" title={longUsage(usage.value)}>
          {shortUsage(usage.value)}
        </span>
      )}
      {isSteering && (
        <IconButton icon="list-ordered" label="Queue for after this turn (Alt+Enter)" onClick={() => send("queue")} />
      )}
      {busy.value && <IconButton icon="stop-circle" label="Stop (Escape)" onClick={() => run("stop")} />}
      {(isSteering || !busy.value) && (
        <IconButton
          class="send"
          icon="arrow-up"
          label={isSteering ? "Steer (Enter)" : "Send (Enter)"}
          disabled={!canSend()}
          onClick={() => send("steer")}
        />
      )}
    </div>
  );
}

export function Composer(): JSX.Element {
  const box = useRef<HTMLTextAreaElement>(null);
  const completions = useCompletions(box);

  /** True if the key was used. */
  function press({ key, shiftKey, altKey }: KeyboardEvent): boolean {
    if (shiftKey) return false;
    if (!altKey && completions.press(key)) return true;
    if (key === "Enter") {
      completions.close();
      send(altKey ? "queue" : "steer");
    } else if (key === "Escape" && busy.value) run("stop");
    else if (key === "ArrowUp" && !draft.text.value)
      draft.restore(session.value?.items.findLast((item) => item.type === "user")?.text ?? "");
    else return false;
    return true;
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.isComposing || !press(event)) return;
    event.preventDefault();
    // VS Code would run its own binding for the key too.
    event.stopPropagation();
  }

  return (
    <div class="composer" onDrop={(event) => takeImages(event, event.dataTransfer)}>
      {completions.list}
      <Attachments />
      <textarea
        id="prompt"
        ref={box}
        aria-label="Prompt"
        aria-autocomplete="list"
        aria-controls="completions"
        aria-activedescendant={completions.active}
        placeholder={busy.value ? "Enter steers, Alt+Enter queues" : "Ask, or describe a change"}
        value={draft.text.value}
        onInput={({ currentTarget }) => {
          draft.text.value = currentTarget.value;
          completions.update(currentTarget);
        }}
        onKeyDown={onKeyDown}
        onBlur={completions.close}
        onClick={completions.close}
        onPaste={(event) => takeImages(event, event.clipboardData)}
      />
      <Toolbar />
    </div>
  );
}
