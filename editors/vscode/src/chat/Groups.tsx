// The browser skips the layout of a group that is out of sight. It checks each group on every frame, so a long
// session scrolls smoothly only if there are far fewer groups than items.

import type { JSX } from "preact";
import { memo } from "preact/compat";
import { useRef } from "preact/hooks";
import type { Item } from "../shared/protocol";
import { ItemView } from "./Items";

const GROUP_SIZE = 25;

type GroupProps = { items: Item[]; isLive: boolean };

const isSame = (old: GroupProps, { items, isLive }: GroupProps) =>
  old.isLive === isLive && old.items.length === items.length && items.every((item, index) => item === old.items[index]);

const Group = memo(
  ({ items, isLive }: GroupProps) => (
    <div class="group">
      {items.map((item, index) => (
        <ItemView key={item.id} item={item} isLive={isLive && index === items.length - 1} />
      ))}
    </div>
  ),
  isSame,
);

export function Items({ items, isBusy }: { items: Item[]; isBusy: boolean }): JSX.Element {
  // Groups count from the first item that was shown, so an earlier page moves no item to another group.
  const originId = useRef<string | undefined>(undefined);
  const origin = Math.max(
    items.findIndex(({ id }) => id === originId.current),
    0,
  );
  originId.current = items[origin]?.id;
  const groups = [];
  for (let start = origin - Math.ceil(origin / GROUP_SIZE) * GROUP_SIZE; start < items.length; start += GROUP_SIZE) {
    const end = start + GROUP_SIZE;
    groups.push(
      <Group
        key={start - origin}
        items={items.slice(Math.max(start, 0), end)}
        isLive={isBusy && end >= items.length}
      />,
    );
  }
  return <>{groups}</>;
}
