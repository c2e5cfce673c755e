import { test as base, expect } from "@playwright/test";
import { Editor } from "./editor.mjs";
import { World } from "./world.mjs";

export { expect };

export const call = (name, input) => ({ name, arguments: input });
export const edit = (filePath, oldString, newString) => call("edit", { filePath, oldString, newString });

/** One VS Code serves all the tests that have the same `setup`. */
export const windowTest = base.extend({
  setup: [{ isTrusted: true }, { scope: "worker", option: true }],
  world: [
    async ({ setup }, use) => {
      const world = await World.start(setup);
      await use(world);
      await world.stop();
    },
    { scope: "worker", timeout: 180_000 },
  ],
  window: [
    async ({ world }, use) => {
      const editor = await Editor.open(world);
      await use(editor);
      await editor.browser.close();
    },
    { scope: "worker", timeout: 180_000 },
  ],
  model: ({ world }, use) => use(world.model),
  editor: async ({ window, model }, use, info) => {
    await use(window);
    if (info.status !== "passed") await window.page.screenshot({ path: info.outputPath("failure.png") });
    else expect(model.clear(), "replies that were never asked for").toEqual([]);
  },
});

/** Starts with the chat open on a new session. */
export const test = windowTest.extend({
  editor: async ({ editor }, use) => {
    await editor.command("Sculler: New Session");
    await expect(editor.chat.getByRole("heading", { name: "Sculler" })).toBeVisible();
    await expect(editor.button(/^Model: /)).toBeVisible();
    await expect(editor.input).toBeFocused();
    await editor.input.fill("");
    await use(editor);
  },
});
