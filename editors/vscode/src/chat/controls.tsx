import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";

export function Icon({ name, label }: { name: string; label?: string }): JSX.Element {
  const classes = `codicon codicon-${name}${name === "loading" ? " spin" : ""}`;
  return label ? (
    <span class={classes} role="img" aria-label={label} title={label} />
  ) : (
    <span class={classes} aria-hidden="true" />
  );
}

type IconButtonProps = { icon: string; label: string; onClick: () => void; class?: string; disabled?: boolean };

export function IconButton({ icon, label, class: extra = "", ...rest }: IconButtonProps): JSX.Element {
  return (
    <button type="button" class={`icon-button ${extra}`} title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }): JSX.Element {
  return (
    <span class="counts">
      {added > 0 && <span class="plus">+{added}</span>}
      {removed > 0 && <span class="minus">−{removed}</span>}
    </span>
  );
}

/** One of Sculler's own messages: plain text, with names in backticks. */
export function Sentence({ text }: { text: string }): JSX.Element {
  return <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

type FoldProps = {
  class: string;
  label?: string;
  heading: ComponentChildren;
  actions?: ComponentChildren;
  /** Holds until the user opens or closes it. */
  isOpenAtFirst?: boolean;
  children?: ComponentChildren;
};

/** A heading that opens. What is folded away is not rendered. */
export function Fold({
  class: kind,
  label,
  heading,
  actions,
  isOpenAtFirst = false,
  children,
}: FoldProps): JSX.Element {
  const [chosen, choose] = useState<boolean>();
  const canOpen = Boolean(children);
  const isOpen = canOpen && (chosen ?? isOpenAtFirst);
  return (
    <section class={`fold ${kind}${isOpen ? " open" : ""}`} aria-label={label}>
      <div class="row">
        <button
          type="button"
          class="heading"
          aria-expanded={isOpen}
          disabled={!canOpen}
          onClick={() => choose(!isOpen)}
        >
          {heading}
          {canOpen && <Icon name={isOpen ? "chevron-down" : "chevron-right"} />}
        </button>
        {actions}
      </div>
      {isOpen && <div class="body">{children}</div>}
    </section>
  );
}
