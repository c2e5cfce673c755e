import { call, edit, expect, test } from "./support/fixtures.mjs";

const touch = (name) => ({ calls: [call("bash", { command: `touch ${name}` })] });

test("a command is approved by keyboard alone", async ({ editor, model, world }) => {
  model.script([touch("approved"), { text: "Made it." }]);
  await editor.page.keyboard.type("Make it\n");
  await expect(editor.ask.locator(".command")).toHaveText("touch approved");
  expect(world.has("approved")).toBe(false);
  await editor.press("Control+Alt+a");
  await expect(editor.ask).toBeFocused();
  await editor.press("Tab");
  await expect(editor.button("Allow once")).toBeFocused();
  await editor.press("Enter");
  await editor.seesEnd("Made it.");
  expect(world.has("approved")).toBe(true);
  await expect(editor.input).toBeFocused();
});

test("an edit shows its diff, and can be refused with a message or always allowed", async ({
  editor,
  model,
  world,
}) => {
  world.write("guarded.txt", "red\n");
  const change = (from, to) => ({ calls: [edit("guarded.txt", from, to)] });
  model.script([change("red", "green"), change("red", "blue"), change("blue", "navy"), { text: "Painted." }]);
  await editor.send("Paint it");
  await expect(editor.ask.locator(".removed, .added")).toHaveText(["-red", "+green"]);
  await editor.ask.getByRole("textbox").fill("make it blue");
  await editor.press("Enter");
  await expect(editor.ask.locator(".added")).toHaveText("+blue");
  expect(editor.told()).toContain("make it blue");
  await editor.button(/^Always/).click();
  await editor.seesEnd("Painted.");
  expect(world.read("guarded.txt")).toBe("navy\n");
});

test("a double click answers one ask, not the next one too", async ({ editor, model, world }) => {
  model.script([touch("first"), touch("second")]);
  await editor.send("Two");
  await editor.button("Allow once").click();
  await expect(editor.ask.locator(".command")).toHaveText("touch second");
  await editor.button("Allow once").hover();
  await editor.page.mouse.down({ clickCount: 2 });
  await editor.page.mouse.up({ clickCount: 2 });
  await editor.button("Refuse").click();
  await expect(editor.log).toHaveAttribute("aria-busy", "false");
  expect([world.has("first"), world.has("second")]).toEqual([true, false]);
});

test("a question is answered with choices and free text", async ({ editor, model }) => {
  const options = (...labels) => labels.map((label) => ({ label, description: "" }));
  const questions = [
    { question: "Which store?", header: "Store", options: options("SQLite", "Postgres") },
    { question: "Which systems?", header: "Systems", options: options("Linux", "macOS"), multiple: true },
  ];
  model.script([{ calls: [call("question", { questions })] }, { text: "Noted." }]);
  await editor.send("Ask me");
  await editor.ask.getByRole("radio", { name: "Postgres" }).check();
  await expect(editor.button("Answer")).toBeDisabled();
  await editor.ask.getByRole("checkbox", { name: "Linux" }).check();
  await editor.ask.getByRole("textbox").last().fill("Plan 9");
  await editor.button("Answer").click();
  await editor.seesEnd("Noted.");
  expect(editor.told()).toMatch(/Postgres.*Linux.*Plan 9/s);
  expect(editor.told()).not.toContain("macOS");
});

test("an ask is noticed while the chat is hidden, with no link from the model, and can be refused", async ({
  editor,
  model,
  world,
}) => {
  model.script([{ ...touch("refused '[Show](command:sculler.keepAll)'"), gate: "hidden" }]);
  await editor.send("Later");
  await editor.command("View: Show Explorer");
  await expect(editor.page.locator(".explorer-folders-view")).toBeVisible();
  model.open("hidden");
  await expect(editor.status).toContainText("Sculler needs you");
  await expect(editor.page.getByRole("tab", { name: /Sculler.*1 ask to answer/ })).toBeVisible();
  const notification = editor.notification("command:sculler.keepAll");
  await expect(notification).toBeVisible();
  await expect(notification.locator(".notification-list-item-message a")).toHaveCount(0);
  await notification.getByRole("button", { name: "Show", exact: true }).click();
  await editor.button("Refuse").click();
  await expect(editor.log).toHaveAttribute("aria-busy", "false");
  await expect(editor.status).not.toContainText("needs you");
  expect(world.has("refused")).toBe(false);
});
