import type { JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Feed } from "../shared/feed";
import { Icon, IconButton } from "./controls";
import { Items } from "./Groups";
import { asks, child, jobs, report, root } from "./store";

const AT_END_PX = 24;
const LOAD_AHEAD_PX = 1500;

const HINTS = [
  ["/", "Run a command"],
  ["@", "Mention a file or an agent"],
  ["Ctrl+Alt+A", "Add the selection"],
  ["Ctrl+Alt+E", "Edit the selection in place"],
] as const;

function Welcome(): JSX.Element {
  return (
    <div class="welcome">
      <div class="logo" />
      <h1>Sculler</h1>
      <p>Ask about your code, or describe a change. You can review every edit and undo any turn.</p>
      <dl>
        {HINTS.map(([key, meaning]) => (
          <div key={key}>
            <dt>
              <kbd>{key}</kbd>
            </dt>
            <dd>{meaning}</dd>
          </div>
        ))}
      </dl>
    </div>
  );
}

/** Follows the end until the user scrolls up, and loads earlier pages near the top. */
function Transcript({ feed }: { feed: Feed }): JSX.Element {
  const { items = [], earlier, busy = false } = feed.state.value ?? {};
  const scroller = useRef<HTMLDivElement>(null);
  const place = useRef({ isFollowing: true, top: 0 }).current;
  const [isAway, setAway] = useState(false);

  function toEnd() {
    place.isFollowing = true;
    scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
    place.top = scroller.current?.scrollTop ?? 0;
  }

  function onScroll() {
    if (!scroller.current?.clientHeight) return;
    const { scrollTop, scrollHeight, clientHeight } = scroller.current;
    if (scrollHeight - scrollTop - clientHeight < AT_END_PX) place.isFollowing = true;
    else if (scrollTop < place.top) place.isFollowing = false;
    place.top = scrollTop;
    setAway(!place.isFollowing);
    if (!place.isFollowing && scrollTop < LOAD_AHEAD_PX) loadEarlier();
    keepAnchored();
  }

  /** At the very top, the browser does not hold the view still when a page is put above it. */
  function keepAnchored() {
    if (scroller.current?.scrollTop === 0 && feed.state.peek()?.earlier !== undefined) scroller.current.scrollTop = 1;
  }

  const loadEarlier = () => void feed.loadEarlier().catch(report);

  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => {
      if (place.isFollowing) toEnd();
    });
    for (const element of [scroller.current, scroller.current?.firstElementChild])
      if (element) observer.observe(element);
    return () => observer.disconnect();
  }, []);

  useLayoutEffect(toEnd, [items.findLast(({ type }) => type === "user")?.id]);

  /** What the user opens should stay where it is. */
  function onClick({ target }: MouseEvent) {
    if (!busy && (target as Element).closest(".heading")) place.isFollowing = false;
  }

  return (
    <div class="conversation">
      <div
        class="transcript"
        ref={scroller}
        onScroll={onScroll}
        onClick={onClick}
        tabIndex={0}
        role="log"
        aria-label="Conversation"
        aria-busy={busy}
      >
        <div class="items">
          {earlier !== undefined && (
            <button type="button" class="link earlier" onClick={loadEarlier}>
              Show earlier messages
            </button>
          )}
          <Items items={items} isBusy={busy} />
          {busy && (
            <p class="working">
              {asks.value?.length ? (
                <>
                  <Icon name="bell" />
                  Waiting for you
                </>
              ) : (
                <>
                  <Icon name="loading" />
                  Working…
                </>
              )}
            </p>
          )}
        </div>
      </div>
      {isAway && <IconButton class="to-end" icon="arrow-down" label="Go to the latest message" onClick={toEnd} />}
    </div>
  );
}

export function Conversation(): JSX.Element {
  const feed = child.value ?? root.value;
  const state = feed?.state.value;
  if (!feed || (!child.value && !state?.items.length && !state?.busy)) return <Welcome />;
  const title = jobs.value?.find(({ id }) => id === feed.sessionId)?.title ?? state?.session.title;
  return (
    <>
      {child.value && (
        <nav class="row">
          <IconButton icon="arrow-left" label="Back to the session" onClick={() => (child.value = undefined)} />
          <span class="clipped">Subagent: {title}</span>
        </nav>
      )}
      <Transcript key={feed.sessionId} feed={feed} />
    </>
  );
}
