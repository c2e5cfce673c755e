import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { count } from "../shared/format";
import type { FileDiff } from "../shared/protocol";
import { Counts } from "./controls";
import { Code } from "./Markdown";
import { relative, run } from "./store";

const FIRST_LINES = 200;
const KINDS: Record<string, string> = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

/** Control characters, and those that reorder text, could make a line look like another. */
export function visible(text: string): string {
  return text.replace(
    /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu,
    (character) => `\\u{${character.charCodeAt(0).toString(16)}}`,
  );
}

function Line({ line, language }: { line: string; language: string }): JSX.Element {
  const kind = KINDS[line.charAt(0)] ?? "context";
  if (kind === "hunk") return <div class="hunk">{line}</div>;
  return (
    <div class={kind}>
      <span class="sign">{line.charAt(0)}</span>
      <Code text={visible(line.slice(1))} language={language} />
    </div>
  );
}

export function Diff({ diff, hasName = true }: { diff: FileDiff; hasName?: boolean }): JSX.Element {
  const [limit, setLimit] = useState(FIRST_LINES);
  const lines = diff.unified.replace(/\r?\n$/, "").split(/\r?\n/);
  const language = diff.path.split(".").pop() ?? "";
  return (
    <div class="diff">
      {hasName && (
        <div class="row">
          <button type="button" class="link" onClick={() => run("openFile", diff.path)}>
            {relative(diff.path)}
          </button>
          <Counts {...diff} />
        </div>
      )}
      <div class="lines" tabIndex={0}>
        <div>
          {lines.slice(0, limit).map((line, index) => (
            <Line key={index} line={line} language={language} />
          ))}
        </div>
      </div>
      {lines.length > limit && (
        <button type="button" class="link" onClick={() => setLimit(limit * 10)}>
          Show more ({count(lines.length - limit, "line")} left)
        </button>
      )}
    </div>
  );
}
