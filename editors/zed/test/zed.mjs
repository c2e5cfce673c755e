// Real Zed on a virtual screen, set up by `sculler setup zed --write`, with every frame copied to a file.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { networkInterfaces } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const { SCULLER_BINARY, ZED_PREFIX, ZED_RUN, PATH } = process.env;
const PATIENCE_MS = 180_000;
const PANEL = { x: 464, y: 80, width: 560, height: 600 };
export const CENTRE = { x: 0, y: 55, width: 464, height: 625 };

const SETTINGS = `// The suite's settings
{
  "telemetry": { "diagnostics": false, "metrics": false },
  "auto_update": false,
  "auto_install_extensions": { "html": false },
  "session": { "trust_all_worktrees": true },
  "edit_predictions": { "provider": "none" },
  "cursor_blink": false,
  "agent": { "default_width": 560 },
}
`;

const KEYS = {
  f1: ["agent::NewExternalAgentThread", { agent: { custom: { name: "Sculler" } } }],
  f2: "agent::ToggleFocus",
  f3: "agent::OpenAgentDiff",
};

function write(path, content, mode) {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, content, { mode });
}

export async function eventually(what, probe) {
  for (const start = Date.now(); Date.now() - start < PATIENCE_MS; await sleep(300)) {
    const found = await probe();
    if (found) return found;
  }
  assert.fail(`never happened: ${what}`);
}

/** The middle of the word at which the text last starts in Tesseract's table. It is unsure of spaces and marks. */
function findWord(table, text) {
  const letters = (words) => words.toLowerCase().replace(/[^a-z0-9]/g, "");
  const rows = table.split("\n").slice(1);
  const words = rows
    .map((row) => row.split("\t").slice(6))
    .map(([left, top, width, height, , word = ""]) => ({ x: +left + width / 2, y: +top + height / 2, word }))
    .filter(({ word }) => letters(word));
  const from = (at) => words.slice(at).map(({ word }) => letters(word));
  return words.findLast((_, at) => from(at).join("").startsWith(letters(text)));
}

export class Zed {
  home = join(ZED_RUN, "home");
  workspace = join(ZED_RUN, "shop");
  #children = [];
  #shots = 0;

  async start(model, config, files) {
    assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "start the suite with test/run");
    this.env = { PATH, HOME: this.home, SHELL: "/bin/sh", LANG: "C.UTF-8", OMP_THREAD_LIMIT: "1", ...model.env };
    for (const [name, content] of Object.entries(files)) write(join(this.workspace, name), content);
    this.#run("git", "init", "-q", "-b", "main");
    this.configure(config);
    write(join(this.home, ".config/zed/settings.json"), SETTINGS);
    write(join(this.home, ".config/zed/keymap.json"), JSON.stringify([{ bindings: KEYS }]));
    this.#install();

    const screen = ["-displayfd", "1", "-screen", "0", "1024x720x24", "-nolisten", "tcp", "-extension", "Composite"];
    const [display] = await once(this.#spawn("Xvfb", screen, {}, "pipe").stdout, "data");
    this.env.DISPLAY = `:${String(display).trim()}`;
    this.#spawn("openbox", []);
    // A socket's path has to be short.
    this.runtime = fs.mkdtempSync("/tmp/zed-");
    const drivers = "/usr/share/vulkan/icd.d";
    this.#spawn(join(ZED_PREFIX, "lib/zed/zed-editor"), [this.workspace, join(this.workspace, Object.keys(files)[0])], {
      XDG_RUNTIME_DIR: this.runtime,
      VK_ICD_FILENAMES: join(
        drivers,
        fs.readdirSync(drivers).find((name) => name.startsWith("lvp_")),
      ),
      ZED_ALLOW_EMULATED_GPU: "1",
      ZED_ALLOW_ROOT: "true",
    });
    await eventually("Zed shows the file", () => this.title().includes(Object.keys(files)[0]));
    // The panels load last, and until then their keys do nothing.
    await eventually("the agent panel opens", () => this.find("to include context") ?? void this.key("F2"));
    // The project panel would leave no room for the file.
    this.key("ctrl+b");
  }

  /** Zed gets the awkward path that the binary had when it wrote the settings. A tee then takes its place. */
  #install() {
    const installed = join(ZED_RUN, "it's installed", "sculler");
    write(installed, fs.readFileSync(SCULLER_BINARY), 0o755);
    this.#run(installed, "setup", "zed", "--write");
    fs.renameSync(installed, `${installed}.real`);
    const tee = `#!/bin/sh\ntee -a "$HOME/../sent.jsonl" | "$0.real" "$@" | tee -a "$HOME/../received.jsonl"\n`;
    write(installed, tee, 0o755);
    for (const name of ["sent", "received"]) write(join(ZED_RUN, `${name}.jsonl`), "");
  }

  #run(program, ...args) {
    return execFileSync(program, args, { env: this.env, cwd: this.workspace, encoding: "utf8", stdio: "pipe" });
  }

  #spawn(program, args, env = {}, stdout = "ignore") {
    const child = spawn(program, args, { env: { ...this.env, ...env }, stdio: ["ignore", stdout, "ignore"] });
    this.#children.push(child);
    return child;
  }

  async stop() {
    for (const child of this.#children.reverse()) {
      if (child.kill()) await once(child, "exit");
    }
    if (this.runtime) fs.rmSync(this.runtime, { recursive: true });
  }

  configure(config) {
    write(join(this.home, ".config/sculler/sculler.json"), JSON.stringify(config));
  }

  title() {
    try {
      return this.#run("xdotool", "getactivewindow", "getwindowname");
    } catch {
      return "";
    }
  }

  key(...keys) {
    this.#run("xdotool", "key", "--delay", "60", ...keys);
  }

  type(text) {
    this.#run("xdotool", "type", "--delay", "30", "--", text);
  }

  /** Where the last occurrence of the text starts, if that area of the screen shows it now. */
  find(text, { x, y, width, height } = PANEL) {
    const picture = join(ZED_RUN, "area.pgm");
    this.#run("import", "-window", "root", "-crop", `${width}x${height}+${x}+${y}`, picture);
    // The grey backgrounds become white, or Tesseract takes them for ink.
    this.#run("mogrify", "-colorspace", "gray", "-level", "0,82%", "-resize", "200%", "-depth", "8", picture);
    const word = findWord(
      this.#run("tesseract", picture, "-", "--psm", "6", "-c", "tessedit_do_invert=0", "tsv"),
      text,
    );
    return word && { x: x + word.x / 2, y: y + word.y / 2 };
  }

  see(text, area) {
    return eventually(`Zed shows "${text}"`, () => this.find(text, area));
  }

  async click(text) {
    const { x, y } = await this.see(text);
    this.clickAt(x, y);
  }

  clickAt(x, y) {
    this.#run("xdotool", "mousemove", x.toFixed(), y.toFixed(), "click", "1");
  }

  shot(name) {
    this.#run("import", "-window", "root", join(ZED_RUN, `${String(++this.#shots).padStart(2, "0")}-${name}.png`));
  }

  read(name) {
    const path = join(this.workspace, name);
    return fs.existsSync(path) ? fs.readFileSync(path, "utf8") : null;
  }

  /** The whole frames that Zed has "sent" or "received". */
  frames(way) {
    const lines = fs.readFileSync(join(ZED_RUN, `${way}.jsonl`), "utf8").split("\n");
    return lines.slice(0, -1).map((line) => JSON.parse(line));
  }
}
