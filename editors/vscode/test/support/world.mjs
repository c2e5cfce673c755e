// A scratch home and workspace, a scripted model, and VS Code's server with the .vsix installed.

import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { startModel } from "../../../support/model.mjs";

const { CODE_SERVER_PREFIX, SCULLER_VSIX, PATH } = process.env;

const SETTINGS = {
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "files.autoSave": "off",
  "git.enabled": false,
  "remote.autoForwardPorts": false,
  "json.schemaDownload.enable": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "editor.minimap.enabled": false,
  "editor.quickSuggestions": { other: "off" },
  // The terminal's text must be in the page to be read.
  "terminal.integrated.gpuAcceleration": "off",
};

async function listeningUrl(output) {
  for await (const line of createInterface(output)) {
    const url = line.match(/HTTP server listening on (\S+)/)?.[1];
    if (url) return url;
  }
  throw new Error("code-server did not start");
}

export class World {
  /** `prepare` may write files before VS Code starts. */
  static async start({ isTrusted, settings, prepare }) {
    const world = new World(await startModel());
    world.configure(world.model.config);
    world.write("../code/User/settings.json", JSON.stringify({ ...SETTINGS, ...settings }));
    await prepare?.(world);
    await world.startCodeServer(isTrusted);
    return world;
  }

  constructor(model) {
    this.model = model;
    // Not in the system's temporary folder, which Sculler lets any command write to.
    this.root = realpathSync(mkdtempSync(join(dirname(SCULLER_VSIX), "world-")));
    this.workspace = join(this.root, "shop");
    // A socket's path must be short.
    this.sockets = mkdtempSync(join(tmpdir(), "sculler-"));
    this.env = { ...model.env, HOME: join(this.root, "home"), PATH: `${CODE_SERVER_PREFIX}/bin:${PATH}` };
    // Without this the workspace would count as part of the repository that the suite runs in.
    execFileSync("git", ["init", "-q", this.workspace]);
  }

  async startCodeServer(isTrusted) {
    const program = join(CODE_SERVER_PREFIX, "bin/code-server");
    const folders = ["--user-data-dir", join(this.root, "code"), "--extensions-dir", join(this.root, "extensions")];
    const env = { ...this.env, EXTENSIONS_GALLERY: "{}" };
    execFileSync(program, [...folders, "--install-extension", SCULLER_VSIX], { env });
    const off = [
      "telemetry",
      "update-check",
      "getting-started-override",
      "proxy",
      ...(isTrusted ? ["workspace-trust"] : []),
    ];
    const serving = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--session-socket", join(this.sockets, "session")];
    const flags = [...folders, ...serving, ...off.map((name) => `--disable-${name}`)];
    this.codeServer = spawn(program, flags, { env, stdio: ["ignore", "pipe", "ignore"] });
    this.url = await listeningUrl(this.codeServer.stdout);
    this.codeServer.stdout.resume();
  }

  /** Paths start at the workspace. */
  write(path, content, options) {
    const file = join(this.workspace, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, content, options);
    return file;
  }

  read(path) {
    return readFileSync(join(this.workspace, path), "utf8");
  }

  has(path) {
    return existsSync(join(this.workspace, path));
  }

  configure(config) {
    const permission = { bash: { "*": "allow", "touch *": "ask" }, edit: { "*": "allow", "guarded*": "ask" } };
    this.write("../home/.config/sculler/sculler.json", JSON.stringify({ permission, ...config }));
  }

  /** The processes that descend from this world's VS Code. */
  processes() {
    const table = execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,args="], { encoding: "utf8" });
    const rows = [...table.matchAll(/^\s*(\d+)\s+(\d+) (.*)$/gm)].map(([, pid, parent, command]) => ({
      pid: +pid,
      parent: +parent,
      command,
    }));
    const below = (pid) => rows.filter(({ parent }) => parent === pid).flatMap((row) => [row, ...below(row.pid)]);
    return below(this.codeServer.pid);
  }

  servers() {
    return this.processes().filter(({ command }) => command.endsWith("sculler lsp"));
  }

  async stop() {
    const exited = once(this.codeServer, "exit");
    // Some may have ended since they were listed, which is no failure.
    spawnSync("kill", ["-KILL", ...[this.codeServer, ...this.processes()].map(({ pid }) => String(pid))]);
    await exited;
    this.model.close();
    for (const folder of [this.root, this.sockets]) rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
