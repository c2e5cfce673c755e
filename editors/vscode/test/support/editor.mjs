// VS Code as a user works it, in a real browser.

import { execFileSync } from "node:child_process";
import { chromium, expect } from "@playwright/test";

const PATIENCE = 45_000;

export class Editor {
  static async open(world, view = { viewport: { width: 1400, height: 900 } }) {
    const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
    const args = ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"];
    const browser = await chromium.launch({ executablePath, args });
    const page = await browser.newPage(view);
    page.setDefaultTimeout(PATIENCE);
    await page.goto(`${world.url}?folder=${encodeURIComponent(world.workspace)}`, { timeout: 0 });
    const editor = new Editor(browser, page, world);
    await editor.status.waitFor({ timeout: 0 });
    return editor;
  }

  constructor(browser, page, { model, workspace }) {
    Object.assign(this, { browser, page, model, workspace });
    this.chat = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
    this.input = this.chat.getByRole("textbox", { name: "Prompt" });
    this.log = this.chat.getByRole("log");
    this.ask = this.chat.getByRole("alertdialog");
    this.status = page.locator('[id="sculler.sculler.status"]');
    this.quickInput = page.locator(".quick-input-widget");
    this.code = page.locator(".editor-instance .monaco-editor").first();
  }

  button(name) {
    return this.chat.getByRole("button", { name, exact: typeof name === "string" });
  }

  notification(text) {
    return this.page.locator(".notification-toast", { hasText: text });
  }

  async pick(label) {
    await this.quickInput
      .locator(".monaco-list-row")
      .filter({ has: this.page.getByText(label, { exact: true }) })
      .first()
      .click();
  }

  /** Quick Open can be closed by whatever takes the focus meanwhile, so it is tried until it works. */
  async quickOpen(query, label) {
    await expect(async () => {
      await this.press("F1");
      await this.quickInput.locator("input[type=text]").fill(query, { timeout: 5000 });
      await this.quickInput.getByText(label, { exact: true }).first().click({ timeout: 10_000 });
    }).toPass({ timeout: PATIENCE });
  }

  command(title) {
    return this.quickOpen(`>${title}`, title);
  }

  async openFile(name) {
    // A search by name can miss a file that was just written.
    await this.quickOpen(`${this.workspace}/${name}`, name);
    await expect(this.page.locator(".editor-instance .monaco-editor.focused")).toHaveAttribute(
      "data-uri",
      new RegExp(`/${name}$`),
    );
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** The lines on show in the editor, top first. */
  lines() {
    return this.code
      .locator(".view-lines > .view-line")
      .evaluateAll((lines) =>
        lines
          .sort((one, other) => one.offsetTop - other.offsetTop)
          .map((line) => line.textContent.replaceAll("\u00a0", " ")),
      );
  }

  async send(text, key = "Enter") {
    await this.input.fill(text);
    await this.input.press(key);
    await expect(this.input).toHaveValue("");
  }

  async seesEnd(text) {
    await expect(this.log.locator(".item").last()).toContainText(text);
    await expect(this.log).toHaveAttribute("aria-busy", "false");
  }

  /** A whole turn, in which the model makes these calls, one to a step. */
  async turn(prompt, ...calls) {
    const text = `Done with ${prompt}`;
    this.model.script([...calls.map((call) => ({ calls: [call] })), { text }]);
    await this.send(prompt);
    await this.seesEnd(text);
  }

  /** All that the model was last sent, without the system prompt. */
  told() {
    const { messages } = this.model.requests.at(-1);
    return messages
      .slice(1)
      .map(({ content }) => (typeof content === "string" ? content : JSON.stringify(content)))
      .join("\n");
  }
}
