import { computed } from "@preact/signals-core";
import * as vscode from "vscode";
import { count, longUsage, shortUsage } from "../shared/format";
import type { ChatView } from "./chatView";
import type { Server } from "./server";
import type { CurrentSession } from "./session";
import { notify, watch, type Subscription } from "./workbench";

/** What can be seen with the chat closed: the status bar, the view's badge, and a notification for an ask. */
export function showStatus(server: Server, session: CurrentSession, chat: ChatView): Subscription[] {
  const item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Sculler";
  item.command = "sculler.openChat";
  item.show();

  // Taken apart, so that nothing is drawn again for each token.
  const asks = computed(() => session.state.value?.asks.length ?? 0);
  const isBusy = computed(() => session.state.value?.busy);
  const usage = computed(() => session.state.value?.usage);
  const title = computed(() => session.state.value?.session.title);

  function draw(icon: string, text: string, tooltip: string, colour?: string) {
    item.text = `$(${icon}) ${text}`;
    item.tooltip = tooltip;
    item.accessibilityInformation = { label: `${text}. ${tooltip}`, role: "button" };
    item.backgroundColor = colour ? new vscode.ThemeColor(colour) : undefined;
  }

  return [
    item,
    watch(() => {
      const problem = server.problem.value;
      if (problem) draw("error", "Sculler", problem.text);
      else if (asks.value)
        draw("bell-dot", "Sculler needs you", "Open the chat to answer", "statusBarItem.warningBackground");
      else if (!usage.value) draw("sparkle", "Sculler", "Open the chat");
      else
        draw(isBusy.value ? "loading~spin" : "sparkle", `Sculler ${shortUsage(usage.value)}`, longUsage(usage.value));
    }),
    watch(() => {
      const view = chat.view.value;
      if (!view) return;
      view.title = title.value;
      // Clearing a webview's badge with `undefined` leaves it showing.
      view.badge = { value: asks.value, tooltip: asks.value ? `${count(asks.value, "ask")} to answer` : "" };
    }),
    server.onEvent(({ sessionId, event }) => {
      const isCurrent = sessionId === session.feed.peek()?.sessionId;
      if (event.type !== "ask" || (isCurrent && chat.isVisible)) return;
      const text = `Sculler needs an answer${isCurrent ? "" : " in another session"}: ${event.ask.title}`;
      notify("info", text, [{ label: "Show", command: "showSession" }], sessionId);
    }),
  ];
}
