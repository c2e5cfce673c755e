import type { Usage } from "./protocol";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

export const count = (number: number, noun: string): string => `${number} ${noun}${number === 1 ? "" : "s"}`;
export const dollars = (cost: number): string => `$${cost.toFixed(cost > 0 && cost < 0.1 ? 3 : 2)}`;

export function shortUsage({ used, size, cost }: Usage): string {
  return `${size ? `${Math.round((100 * used) / size)}%` : compact.format(used)} · ${dollars(cost)}`;
}

export function longUsage({ used, size, cost }: Usage): string {
  return `${compact.format(used)}${size ? ` of ${compact.format(size)}` : ""} tokens in context, ${dollars(cost)} spent`;
}
