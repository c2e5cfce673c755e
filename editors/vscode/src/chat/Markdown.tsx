import type { Token } from "marked";
import { render, type JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { IconButton } from "./controls";
import { blocksOf, renderBlock, renderCode } from "./markup";
import { report, run } from "./store";

function CopyButton({ text }: { text: string }): JSX.Element {
  const [isCopied, setCopied] = useState(false);
  const copy = () => void navigator.clipboard.writeText(text).then(() => setCopied(true), report);
  return <IconButton icon={isCopied ? "check" : "copy"} label="Copy the code" onClick={copy} />;
}

function withCopyButtons(fragment: DocumentFragment): DocumentFragment {
  for (const pre of fragment.querySelectorAll("pre")) {
    const tools = Object.assign(document.createElement("span"), { className: "tools" });
    render(<CopyButton text={pre.textContent} />, tools);
    pre.append(tools);
  }
  return fragment;
}

/** Made again only when its source changes, so streaming touches the last block alone. */
function Block({ block }: { block: Token }): JSX.Element {
  const element = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => element.current?.replaceChildren(withCopyButtons(renderBlock(block))), [block.raw]);
  return <div ref={element} />;
}

function openFileLink(event: MouseEvent): void {
  const { path, line } = (event.target as Element).closest<HTMLElement>("a[data-path]")?.dataset ?? {};
  if (!path) return;
  event.preventDefault();
  event.stopPropagation();
  run("openFile", path, Number(line));
}

export function Markdown({ text }: { text: string }): JSX.Element {
  const blocks = useMemo(() => blocksOf(text), [text]);
  return (
    <div class="markdown" onClick={openFileLink}>
      {blocks.map((block, index) => (
        <Block key={index} block={block} />
      ))}
    </div>
  );
}

export function Code({ text, language }: { text: string; language: string }): JSX.Element {
  const element = useRef<HTMLElement>(null);
  useLayoutEffect(() => element.current?.replaceChildren(renderCode(text, language)), [text, language]);
  return <code ref={element} />;
}
