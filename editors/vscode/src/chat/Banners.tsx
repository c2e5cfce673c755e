import type { JSX } from "preact";
import type { Banner } from "../shared/bridge";
import { Icon, IconButton, Sentence } from "./controls";
import { Markdown } from "./Markdown";
import { chat, run } from "./store";

function BannerView({ level, text, isMarkdown, actions, canDismiss }: Banner & { canDismiss?: boolean }): JSX.Element {
  return (
    <div class={`banner ${level}`} role={level === "error" ? "alert" : "status"}>
      <Icon name={level} />
      <div class="rest">
        {isMarkdown ? (
          <Markdown text={text} />
        ) : (
          <p>
            <Sentence text={text} />
          </p>
        )}
        <div class="buttons">
          {actions.map(({ label, command }, index) => (
            <button
              key={command}
              type="button"
              class={`button small${index ? " secondary" : ""}`}
              onClick={() => run(command)}
            >
              {label}
            </button>
          ))}
        </div>
      </div>
      {canDismiss && <IconButton icon="close" label="Dismiss" onClick={() => run("dismissNote")} />}
    </div>
  );
}

export function Banners(): JSX.Element {
  const { problem, note } = chat.value;
  return (
    <>
      {problem && <BannerView {...problem} />}
      {note && <BannerView {...note} canDismiss />}
    </>
  );
}
