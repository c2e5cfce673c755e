// The strips above the input. Each is there only while it has something to show.

import type { JSX } from "preact";
import type { ChangedFile } from "../shared/bridge";
import { count } from "../shared/format";
import type { Job, WaitingInput } from "../shared/protocol";
import { Counts, Fold, Icon, IconButton } from "./controls";
import { restore } from "./draft";
import {
  asks,
  busy,
  chat,
  info,
  jobs,
  promptBox,
  relative,
  report,
  request,
  run,
  showSubagent,
  todos,
  waiting,
} from "./store";

const TODO_ICONS: Record<string, string> = {
  completed: "pass-filled",
  in_progress: "circle-large-filled",
  cancelled: "circle-slash",
};
const JOB_ICONS: Record<Job["status"], string> = {
  running: "loading",
  done: "pass",
  failed: "error",
  stopped: "circle-slash",
};

const FILES_SHOWN = 100;

const hasRoom = () => !asks.value?.length;

export function Todos(): JSX.Element | null {
  const list = todos.value ?? [];
  if (!list.length) return null;
  const done = list.filter(({ status }) => status === "completed" || status === "cancelled").length;
  const current = list.find(({ status }) => status === "in_progress");
  const heading = (
    <>
      <Icon name="checklist" />
      <span>
        Todos {done}/{list.length}
      </span>
      {current && <span class="clipped dim current">{current.content}</span>}
    </>
  );
  return (
    <Fold
      class="panel todos"
      label="Todos"
      heading={heading}
      isOpenAtFirst={hasRoom() && busy.value && done < list.length}
    >
      <ul>
        {list.map(({ content, status }, index) => (
          <li key={index} class={`row ${status}`}>
            <Icon name={TODO_ICONS[status] ?? "circle-large"} label={status.replace("_", " ")} />
            <span>{content}</span>
          </li>
        ))}
      </ul>
    </Fold>
  );
}

function JobTree({ all, level, sessionId }: { all: Job[]; level: Job[]; sessionId: string }): JSX.Element | null {
  if (!level.length) return null;
  return (
    <ul>
      {level.map(({ id, kind, title, agent, status, activity }) => (
        <li key={id}>
          <div class="row">
            <button type="button" class="heading" disabled={kind !== "subagent"} onClick={() => showSubagent(id)}>
              <Icon name={JOB_ICONS[status]} label={status} />
              {agent && <span class="badge">{agent}</span>}
              <span class="clipped">{title}</span>
              {status === "running" && <span class="clipped dim rest">{activity}</span>}
            </button>
            {status === "running" && (
              <IconButton
                icon="stop-circle"
                label={`Stop ${title}`}
                onClick={() => void request("sculler/job/stop", { sessionId, jobId: id }).catch(report)}
              />
            )}
          </div>
          <JobTree all={all} level={all.filter(({ parentId }) => parentId === id)} sessionId={sessionId} />
        </li>
      ))}
    </ul>
  );
}

export function Jobs(): JSX.Element | null {
  const all = jobs.value ?? [];
  if (!all.length || !info.value) return null;
  const running = all.filter(({ status }) => status === "running").length;
  const name = all.every(({ kind }) => kind === "subagent") ? "Subagents" : "Jobs";
  const heading = (
    <>
      <Icon name="type-hierarchy-sub" />
      <span>{name}</span>
      <span class="dim">{running ? `${running} running` : `${all.length} ended`}</span>
    </>
  );
  const top = all.filter(({ parentId }) => all.every(({ id }) => id !== parentId));
  return (
    <Fold class="panel jobs" label={name} heading={heading} isOpenAtFirst={running > 0}>
      <JobTree all={all} level={top} sessionId={info.value.id} />
    </Fold>
  );
}

function ChangedRow({ path, status, added, removed }: ChangedFile): JSX.Element {
  const folders = relative(path).split(/[/\\]/);
  const name = folders.pop() ?? path;
  return (
    <li class="row">
      <button
        type="button"
        class="heading"
        title={`Compare ${relative(path)} side by side`}
        onClick={() => run("compare", path)}
      >
        <Icon name={status === "deleted" ? "diff-removed" : `diff-${status}`} label={status} />
        <span class="clipped">{name}</span>
        <Counts added={added} removed={removed} />
        <span class="clipped dim rest">{folders.join("/")}</span>
      </button>
      <IconButton icon="check" label={`Keep ${name}`} onClick={() => run("keepFile", path)} />
      <IconButton icon="discard" label={`Revert ${name}`} onClick={() => run("revertFile", path)} />
    </li>
  );
}

export function Changes(): JSX.Element | null {
  const { changes } = chat.value;
  if (!changes.length) return null;
  const heading = (
    <>
      <Icon name="diff-multiple" />
      <span class="clipped">{count(changes.length, "file")}</span>
    </>
  );
  const actions = (
    <>
      <button type="button" class="button small" onClick={() => run("keepAll")}>
        Keep all
      </button>
      <button type="button" class="button small secondary" onClick={() => run("revertAll")}>
        Revert all
      </button>
    </>
  );
  return (
    <Fold
      class="panel changes"
      label="Changes"
      heading={heading}
      actions={actions}
      isOpenAtFirst={hasRoom() && changes.length <= 5}
    >
      <ul>
        {changes.slice(0, FILES_SHOWN).map((file) => (
          <ChangedRow key={file.path} {...file} />
        ))}
        {changes.length > FILES_SHOWN && <li class="row dim">and {changes.length - FILES_SHOWN} more</li>}
      </ul>
    </Fold>
  );
}

export function Waiting(): JSX.Element | null {
  const sessionId = info.value?.id;
  // An aside is Sculler's own note to the model.
  const inputs = waiting.value?.filter(({ delivery }) => delivery !== "aside") ?? [];
  if (!inputs.length || !sessionId) return null;
  const withdraw = async ({ inputId, text }: WaitingInput) => {
    const { withdrawn } = await request("sculler/input/withdraw", { sessionId, inputId });
    if (withdrawn) restore(text);
    promptBox()?.focus();
  };
  return (
    <ul class="panel waiting" aria-label="Waiting input">
      {inputs.map((input) => (
        <li key={input.inputId} class="row">
          <span class="badge">{input.delivery === "steer" ? "Steering" : "Queued"}</span>
          <span class="clipped rest" title={input.text}>
            {input.text}
          </span>
          <IconButton icon="close" label="Withdraw" onClick={() => void withdraw(input).catch(report)} />
        </li>
      ))}
    </ul>
  );
}
