import type { JSX } from "preact";
import { memo } from "preact/compat";
import type { CallKind, Item } from "../shared/protocol";
import { Counts, Fold, Icon, IconButton, Sentence } from "./controls";
import { Diff } from "./Diff";
import { Markdown } from "./Markdown";
import { child, relative, run, showSubagent } from "./store";

type Of<T extends Item["type"]> = Extract<Item, { type: T }>;

const MAX_OUTPUT = 50_000;
const ICONS: Record<CallKind, string> = {
  read: "eye",
  edit: "edit",
  search: "search",
  execute: "terminal",
  think: "checklist",
  fetch: "globe",
  switch_mode: "arrow-swap",
  other: "tools",
};

function Prompt({ text, attachments, position }: Of<"user">): JSX.Element {
  return (
    <article class="prompt" aria-label="Your prompt">
      <p>{text}</p>
      {attachments.length > 0 && (
        <ul class="chips">
          {attachments.map((name, index) => (
            <li key={index}>
              <Icon name="attach" />
              <span class="clipped">{relative(name)}</span>
            </li>
          ))}
        </ul>
      )}
      {!child.value && (
        <span class="tools">
          <IconButton icon="diff" label="Show what this turn changed" onClick={() => run("showTurnDiff", position)} />
          <IconButton icon="repo-forked" label="Fork from here" onClick={() => run("fork", position, text)} />
          <IconButton icon="discard" label="Rewind to here" onClick={() => run("rewind", position)} />
        </span>
      )}
    </article>
  );
}

function Call({ title, kind, status, path, line, output, diffs, childId }: Of<"call">): JSX.Element {
  const isLive = status === "pending" || status === "running";
  const icon = isLive ? "loading" : status === "failed" ? "error" : childId ? "hubot" : ICONS[kind];
  const total = (key: "added" | "removed") => diffs.reduce((sum, diff) => sum + diff[key], 0);
  const heading = (
    <>
      <Icon name={icon} label={status} />
      <span class="clipped" title={title}>
        {title}
      </span>
      <Counts added={total("added")} removed={total("removed")} />
    </>
  );
  const actions = (
    <>
      {childId && (
        <IconButton icon="comment-discussion" label="Show the subagent's work" onClick={() => showSubagent(childId)} />
      )}
      {path && (
        <IconButton icon="go-to-file" label={`Open ${relative(path)}`} onClick={() => run("openFile", path, line)} />
      )}
    </>
  );
  const shown = output.length > MAX_OUTPUT ? `…${output.slice(-MAX_OUTPUT)}` : output;
  const body =
    diffs.length && status !== "failed"
      ? diffs.map((diff) => <Diff key={diff.path} diff={diff} hasName={diffs.length > 1} />)
      : shown.trim() && (
          <div class="output" tabIndex={0}>
            <pre>{shown.trimEnd()}</pre>
          </div>
        );
  const isWorthSeeing = kind === "execute" || status === "failed" || diffs.length > 0;
  return (
    <Fold class={`call ${kind} ${status}`} heading={heading} actions={actions} isOpenAtFirst={isWorthSeeing}>
      {body}
    </Fold>
  );
}

function Aside({ icon, title, text }: { icon: string; title: string; text: string }): JSX.Element {
  return (
    <Fold
      class="aside"
      heading={
        <>
          <Icon name={icon} />
          <span>{title}</span>
        </>
      }
    >
      <Markdown text={text} />
    </Fold>
  );
}

function content(item: Item, isLive: boolean): JSX.Element {
  switch (item.type) {
    case "user":
      return <Prompt {...item} />;
    case "text":
      return <Markdown text={item.text} />;
    case "reasoning":
      return <Aside icon="lightbulb" title={isLive ? "Thinking…" : "Thought"} text={item.text} />;
    case "summary":
      return <Aside icon="fold" title="Conversation summarised" text={item.text} />;
    case "call":
      return <Call {...item} />;
    case "notice":
      return (
        <p class={`notice ${item.level}`}>
          <Icon name={item.level} label={item.level} />
          <span>
            <Sentence text={item.text} />
          </span>
        </p>
      );
  }
}

export const ItemView = memo(({ item, isLive }: { item: Item; isLive: boolean }) => (
  <div class="item" data-type={item.type}>
    {content(item, isLive)}
  </div>
));
