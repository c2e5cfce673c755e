// Builds a .vsix with the binary inside: $SCULLER_BINARY, or else a release build.
// Usage: npm run package [-- --target linux-arm64] [--out FILE]

import { execFileSync, execSync } from "node:child_process";
import { chmodSync, cpSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

const RUST_TARGETS = {
  "linux-x64": "x86_64-unknown-linux-gnu",
  "linux-arm64": "aarch64-unknown-linux-gnu",
  "alpine-x64": "x86_64-unknown-linux-musl",
  "alpine-arm64": "aarch64-unknown-linux-musl",
  "darwin-x64": "x86_64-apple-darwin",
  "darwin-arm64": "aarch64-apple-darwin",
  "win32-x64": "x86_64-pc-windows-msvc",
  "win32-arm64": "aarch64-pc-windows-msvc",
};

const root = join(import.meta.dirname, "..");
const repository = join(root, "../..");
const thisPlatform = `${process.platform}-${process.arch}`;
const { target = thisPlatform, out } = parseArgs({
  options: { target: { type: "string" }, out: { type: "string" } },
}).values;
// npm runs a script in the package's folder, and says where the user was.
const fromUser = (path) => resolve(process.env.INIT_CWD ?? ".", path);

function fail(message) {
  console.error(message);
  process.exit(2);
}

function buildBinary() {
  const cross = target === thisPlatform ? [] : ["--target", RUST_TARGETS[target]];
  const command = ["build", "--release", "--locked", "--bin", "sculler", "--message-format=json-render-diagnostics"];
  const options = { cwd: repository, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity };
  const messages = execFileSync("cargo", [...command, ...cross], options)
    .trim()
    .split("\n");
  return messages.map((line) => JSON.parse(line)).findLast(({ executable }) => executable).executable;
}

if (!Object.hasOwn(RUST_TARGETS, target))
  fail(`There is no target ${target}. Use one of: ${Object.keys(RUST_TARGETS).join(", ")}.`);
const binary = process.env.SCULLER_BINARY ? fromUser(process.env.SCULLER_BINARY) : buildBinary();
if (!existsSync(binary)) fail(`SCULLER_BINARY is ${binary}, which does not exist.`);

if (!existsSync(join(root, "node_modules"))) execSync("npm ci --ignore-scripts", { cwd: root, stdio: "inherit" });
await import("./build.mjs");
const { createVSIX } = await import("@vscode/vsce");

const stage = mkdtempSync(join(tmpdir(), "sculler-vsix-"));
try {
  for (const name of ["dist", "media", "README.md", "package.json"])
    cpSync(join(root, name), join(stage, name), { recursive: true });
  cpSync(join(repository, "LICENSE"), join(stage, "LICENSE"));
  const bundled = join(stage, "bin", target.startsWith("win32") ? "sculler.exe" : "sculler");
  cpSync(binary, bundled, { dereference: true });
  chmodSync(bundled, 0o755);
  writeFileSync(join(stage, ".vscodeignore"), "");

  const { version } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
  const packagePath = out ? fromUser(out) : join(root, `sculler-${target}-${version}.vsix`);
  await createVSIX({ cwd: stage, packagePath, target, dependencies: false, allowMissingRepository: true });
} finally {
  rmSync(stage, { recursive: true });
}
