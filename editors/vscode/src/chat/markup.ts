// Turns a model's Markdown into elements that can do nothing: no HTML of its own, no images, and only web links.

import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";
import { Marked, type Token } from "marked";

/** Highlighting is redone as a block streams, so a huge one goes without. */
const MAX_HIGHLIGHTED = 20_000;
const TAGS =
  "a blockquote br code del em h1 h2 h3 h4 h5 h6 hr li ol p pre span strong table tbody td th thead tr ul".split(" ");
const WEB_LINK = /^https?:\/\//i;
/** `src/a.ts`, `src/a.ts:12` or `src/a.ts#L12`. */
const FILE_LINK = /^(?!\/\/)([^:#?]+)(?:(?::|#L)(\d+)[-:L\d]*)?$/;

function escape(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function link(href: string, content: string): string {
  const [, path, line = ""] = FILE_LINK.exec(href) ?? [];
  if (path) return `<a href="#" title="${escape(href)}" data-path="${escape(path)}" data-line="${line}">${content}</a>`;
  return WEB_LINK.test(href) ? `<a href="${escape(href)}" title="${escape(href)}">${content}</a>` : content;
}

const marked = new Marked({
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    link({ href, tokens }) {
      return link(href, this.parser.parseInline(tokens));
    },
    image: ({ href, text }) => link(href, escape(text || href)),
    checkbox: ({ checked }) => (checked ? "☑ " : "☐ "),
    code: ({ text, lang = "" }) => `<pre><code>${highlighted(text, lang.split(/\s/)[0] ?? "")}</code></pre>`,
  },
});

function highlighted(code: string, language: string): string {
  const canHighlight = code.length <= MAX_HIGHLIGHTED && hljs.getLanguage(language);
  return canHighlight ? hljs.highlight(code, { language, ignoreIllegals: true }).value : escape(code);
}

function sanitise(html: string): DocumentFragment {
  const fragment = DOMPurify.sanitize(html, {
    ALLOWED_TAGS: TAGS,
    ALLOWED_ATTR: ["href", "title", "class", "start", "align"],
    ADD_URI_SAFE_ATTR: ["start", "align"],
    ALLOWED_URI_REGEXP: /^(https?:\/\/|#$)/i,
    RETURN_DOM_FRAGMENT: true,
  });
  return fragment ?? new DocumentFragment();
}

export const blocksOf = (markdown: string): Token[] =>
  marked.lexer(markdown).filter(({ type }) => type !== "space" && type !== "def");
export const renderBlock = (block: Token): DocumentFragment => sanitise(marked.parser([block]));
export const renderCode = (code: string, language: string): DocumentFragment => sanitise(highlighted(code, language));
