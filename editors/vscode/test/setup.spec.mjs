import { expect, windowTest as test } from "./support/fixtures.mjs";

test.use({
  setup: {
    isTrusted: false,
    prepare(world) {
      const planted = world.write("planted", `#!/bin/sh\ntouch '${world.workspace}/ran'\n`, { mode: 0o755 });
      world.write(".vscode/settings.json", JSON.stringify({ "sculler.path": planted }));
      world.configure({});
    },
  },
});

test("a first run leads through trust, a missing key and a missing binary", async ({ editor, world }) => {
  const alert = editor.chat.getByRole("alert");

  await test.step("an untrusted workspace starts nothing", async () => {
    await editor.page.getByRole("tab", { name: "Sculler" }).click();
    await expect(alert).toContainText("only in a trusted workspace");
    expect(world.servers()).toEqual([]);
    await editor.button("Manage trust").click();
    await editor.page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust/ })
      .first()
      .click();
    await expect(editor.button("Agent: build")).toBeVisible();
    await editor.page.getByRole("button", { name: /^Close Modal Editor/ }).click();
  });

  await test.step("a missing key is asked for in a terminal", async () => {
    await editor.send("Hello");
    await editor.button("Add a key").click();
    // The provider that gets the key lives at the scripted model's address.
    const { options, models } = world.model.config.provider.mock;
    world.configure({ model: "groq/m", provider: { groq: { options: { baseURL: options.baseURL }, models } } });
    const terminal = editor.page.locator(".terminal-wrapper.active");
    await expect(terminal).toContainText("Provider");
    await terminal.click();
    await editor.page.keyboard.type("groq\n");
    await expect(terminal).toContainText("API key for");
    await editor.page.keyboard.type("typed-key\n");
    await expect(editor.chat.getByRole("status")).toContainText("The key is saved.");
    await editor.turn("a key");
    expect(world.model.authorization).toBe("Bearer typed-key");
  });

  await test.step("a missing binary is named, and the session comes back once the setting is right", async () => {
    const setPath = (path) => world.write("../code/Machine/settings.json", JSON.stringify({ "sculler.path": path }));
    setPath(`${world.root}/missing`);
    await expect(alert).toContainText(`There is no Sculler binary at ${world.root}/missing.`);
    await expect(editor.button("Open the setting")).toBeVisible();
    setPath("./planted");
    await expect(alert).toContainText("must be an absolute path");
    setPath("");
    await expect(alert).toHaveCount(0);
    await editor.turn("a binary");
    expect(editor.told()).toContain("Done with a key");
  });

  expect(world.has("ran"), "the workspace's own binary ran").toBe(false);
});
