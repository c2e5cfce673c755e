import { TITLE } from "../../support/model.mjs";
import { call, expect, test } from "./support/fixtures.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

test("a reply streams as Markdown, with its reasoning folded", async ({ editor, model }) => {
  model.script([
    { reasoning: "Let me ponder.", text: "Use **this**:\n\n```js\nconst answer = 42;\n```", gate: "stream" },
  ]);
  await editor.send("How?");
  await expect(editor.log.locator("strong")).toHaveText("this");
  await expect(editor.log.locator("pre .hljs-keyword")).toHaveText("const");
  await expect(editor.log).toHaveAttribute("aria-busy", "true");
  await expect(editor.log).not.toContainText("ponder");
  model.open("stream");
  await editor.seesEnd("42");
  await editor.button("Thought").click();
  await expect(editor.log).toContainText("Let me ponder.");
  await expect(editor.status).toHaveText(/Sculler \d+% · \$0\.0\d*[1-9]/);
  await expect(editor.page.locator(".sidebar .title-label")).toContainText(TITLE);
});

test("during a turn Enter steers, Alt+Enter queues, and queued input can be withdrawn", async ({ editor, model }) => {
  model.script([
    { text: "Starting.", gate: "steer", calls: [call("list", {})] },
    { text: "Steered." },
    { text: "Dequeued." },
  ]);
  await editor.send("Begin");
  await expect(editor.log).toContainText("Starting.");
  await editor.send("use tabs");
  await editor.send("second thoughts", "Alt+Enter");
  await editor.send("afterwards", "Alt+Enter");
  const waiting = editor.chat.getByRole("list", { name: "Waiting input" }).getByRole("listitem");
  await expect(waiting).toHaveText(["Steeringuse tabs", "Queuedsecond thoughts", "Queuedafterwards"]);
  await waiting.nth(1).getByRole("button", { name: "Withdraw" }).click();
  await expect(waiting).toHaveCount(2);
  await expect(editor.input).toHaveValue("second thoughts");
  model.open("steer");
  await editor.seesEnd("Dequeued.");
  expect(editor.told()).toMatch(/use tabs.*Steered\..*afterwards/s);
  expect(editor.told()).not.toContain("second thoughts");
});

test("a command's output and the todo list are live, and Escape stops the turn", async ({ editor, model }) => {
  const todos = [
    { content: "Look", status: "completed" },
    { content: "Leap", status: "in_progress" },
  ];
  model.script([
    { calls: [call("todowrite", { todos })] },
    { calls: [call("bash", { command: "echo $((6 * 7)); sleep 600" })] },
  ]);
  await editor.send("Run it");
  await expect(editor.log.locator(".call.running .output")).toHaveText("42");
  await expect(editor.chat.getByRole("region", { name: "Todos" })).toContainText(/Todos 1\/2.*Leap/);
  await editor.input.press("Escape");
  await expect(editor.log).toHaveAttribute("aria-busy", "false");
  await expect(editor.log.locator(".call.running")).toHaveCount(0);
});

test("subagents are listed live, and each can be watched and stopped", async ({ editor, model }) => {
  const task = (description) =>
    call("task", { description, prompt: `Go and ${description}`, subagent_type: "explore" });
  model.script([
    { calls: [task("find cats"), task("find dogs")] },
    { when: "Go and find cats", text: "Sniffing for cats.", gate: "never" },
    { when: "Go and find dogs", text: "Found a dog.", gate: "dogs" },
    { when: "Found a dog.", text: "One of two." },
  ]);
  await editor.send("Search");
  const tree = editor.chat.getByRole("region", { name: "Subagents" });
  await expect(tree).toContainText("2 running");
  await tree
    .getByRole("button", { name: /explore.*find cats/ })
    .first()
    .click();
  await expect(editor.log).toContainText("Sniffing for cats.");
  await editor.button("Back to the session").click();
  await editor.button(/^Stop .*find cats/).click();
  await expect(tree).toContainText("1 running");
  model.open("dogs");
  await editor.seesEnd("One of two.");
});

test("commands, files and agents are completed", async ({ editor, world }) => {
  world.write("lib/zebra.txt", "stripes\n");
  for (const [typed, completed] of [
    ["/compa", "/compact"],
    ["@explo", "@explore"],
    ["Read @zebr", "Read @lib/zebra.txt"],
  ]) {
    await editor.input.fill(typed);
    await expect(editor.chat.getByRole("option", { selected: true })).toContainText(completed.split(" ").pop());
    await editor.input.press("Tab");
    await expect(editor.input).toHaveValue(`${completed} `);
  }
  await editor.input.press("Enter");
  await editor.seesEnd("ok");
  expect(editor.told()).toContain("stripes");
});

test("a selection, a file, its problems and a pasted image go with the prompt", async ({ editor, world }) => {
  world.write("broken.json", '{\n"kept": 1\n"other": 2\n}\n');
  await editor.openFile("broken.json");
  await editor.code.locator(".squiggly-error").first().waitFor();
  await editor.press("ArrowDown", "Shift+End", "Control+Alt+a");
  const chips = editor.chat.getByRole("list", { name: "Attachments" }).getByRole("listitem");
  await expect(chips).toHaveText(["broken.json:2"]);
  for (const source of ["Problems in the current file", "Current file"]) {
    await editor.button("Add context").click();
    await editor.pick(source);
    await expect(editor.input).toBeFocused();
  }
  await editor.button("Remove broken.json").click();
  await editor.input.evaluate((input, base64) => {
    const clipboardData = new globalThis.DataTransfer();
    clipboardData.items.add(
      new File([Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0))], "a.png", { type: "image/png" }),
    );
    input.dispatchEvent(new globalThis.ClipboardEvent("paste", { clipboardData }));
  }, PIXEL);
  await expect(chips).toHaveText(["broken.json:2", "Problems in broken.json", "Image"]);
  await editor.turn("these");
  for (const part of ["kept", "broken.json:3:1: error: Expected comma", "data:image/png;base64"])
    expect(editor.told()).toContain(part);
  await expect(chips).toHaveCount(0);
});

test("pickers change the agent and the model, and reopen a past session", async ({ editor, model }) => {
  await editor.button("Agent: build").click();
  await editor.pick("plan");
  await editor.button("Model: mock/m").click();
  await editor.pick("mock/other");
  await expect(editor.button("Model: mock/other")).toBeVisible();
  await editor.turn("the plan");
  expect(model.requests.at(-1).model).toBe("other");
  await editor.command("Sculler: Rename Session…");
  await editor.quickInput.getByText("Rename the session").waitFor();
  await editor.page.keyboard.type("Keepsake\n");
  await expect(editor.page.locator(".sidebar .title-label")).toContainText("Keepsake");
  await editor.command("Sculler: New Session");
  await expect(editor.button("Agent: build")).toBeVisible();
  await editor.command("Sculler: Open Past Session…");
  await editor.pick("Keepsake");
  await editor.seesEnd("Done with the plan");
  await expect(editor.button("Agent: plan")).toBeVisible();
});

test("hostile Markdown and tool output stay text", async ({ editor, model, world }) => {
  world.write("linked.txt", "one\ntwo\n");
  const markup = `<img src="${model.url}/leak" onerror="document.body.remove()"><script>document.body.remove()</script>`;
  const text = [
    markup,
    `Inline <code>${markup}</code> <button>Allow once</button> <style>main { display: none }</style>`,
    `![picture](${model.url}/leak)`,
    "[command](command:workbench.action.files.newUntitledFile) [script](javascript:alert(1)) <vscode://file/a>",
    `[quoted](<${model.url}/"onmouseover="alert(1)>) [local](linked.txt#L2)`,
    `\`\`\`"><img src=x>\n${markup}\n\`\`\``,
  ].join("\n\n");
  model.script([{ text, calls: [call("bash", { command: `echo '${markup}'` })] }, { text: "Over." }]);
  await editor.send(markup);
  await editor.seesEnd("Over.");
  for (const place of [".prompt", ".markdown p", ".markdown pre", ".call .heading", ".output"]) {
    await expect(editor.log.locator(place).first()).toContainText(markup);
  }
  await expect(editor.log.locator("img, script, style, [onerror], [onmouseover], .markdown p button")).toHaveCount(0);
  await expect(editor.log.locator('a:not([href^="http://"])')).toHaveText(["local"]);
  await expect(editor.log.getByRole("link", { name: "picture" })).toBeVisible();
  const blocked = await editor.log.evaluate(
    ({ ownerDocument: page }, url) =>
      new Promise((resolve) => {
        page.addEventListener("securitypolicyviolation", ({ effectiveDirective }) => resolve(effectiveDirective));
        page.createElement("img").src = url;
      }),
    `${model.url}/leak`,
  );
  expect(blocked).toBe("img-src");
  await editor.log.getByRole("link", { name: "local" }).click();
  await expect(editor.page.locator('[id="status.editor.selection"]')).toContainText("Ln 2");
  await expect.poll(() => editor.lines()).toEqual(["one", "two", ""]);
});
