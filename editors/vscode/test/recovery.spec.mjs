import { expect, test } from "./support/fixtures.mjs";

async function killServer(world) {
  const [{ pid, command }] = world.servers();
  expect(command).toContain(`${world.root}/extensions/`);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => world.servers().filter((server) => server.pid !== pid).length).toBeGreaterThan(0);
}

test("after the server is killed in mid-turn, the session and the draft carry on", async ({ editor, model, world }) => {
  await editor.turn("before");
  model.script([{ text: "Half a", gate: "never" }]);
  await editor.send("interrupted");
  await expect(editor.log).toContainText("Half a");
  await editor.input.fill("my draft");
  await killServer(world);
  await expect(editor.log).toHaveAttribute("aria-busy", "false");
  await expect(editor.log).toContainText("Done with before");
  await expect(editor.input).toHaveValue("my draft");
  model.script([{ text: "Back again." }]);
  await editor.input.press("Enter");
  await editor.seesEnd("Back again.");
  expect(editor.told()).toMatch(/Done with before.*my draft/s);
});

test("a prompt sent while the server restarts is not lost, though the session had none yet", async ({
  editor,
  world,
}) => {
  await killServer(world);
  await editor.turn("the first");
});

test("a server that keeps dying is left stopped until the user asks", async ({ editor, world }) => {
  const alert = editor.chat.getByRole("alert");
  await expect(async () => {
    for (const { pid } of world.servers()) process.kill(pid, "SIGKILL");
    await expect(alert).toBeVisible({ timeout: 1000 });
  }).toPass({ intervals: [0] });
  expect(world.servers()).toEqual([]);
  await editor.button("Try again").click();
  await expect(alert).toHaveCount(0);
  await editor.turn("another go");
});

test("the session and the draft outlive a reload of the window", async ({ editor }) => {
  await editor.turn("the old window");
  await editor.input.fill("unsent words");
  const reloaded = editor.page.waitForEvent("load");
  await editor.command("Developer: Reload Window");
  await reloaded;
  await editor.seesEnd("Done with the old window");
  await expect(editor.input).toHaveValue("unsent words");
});
