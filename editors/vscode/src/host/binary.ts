import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { isAbsolute } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { failureOf } from "../shared/protocol";

const PATIENCE_MS = 30_000;

/** Never the workspace, where a relative entry of `PATH` could find the checkout's own program. */
export const neutralFolder = homedir();

/** A binary that has been seen to run. The setting's scope is `machine`, so VS Code ignores a workspace's value. */
export async function findBinary(extension: vscode.Uri): Promise<string> {
  const chosen = vscode.workspace
    .getConfiguration("sculler")
    .get("path", "")
    .replace(/^~(?=\/)/, homedir());
  if (chosen && !isAbsolute(chosen))
    throw new Error(`The setting sculler.path must be an absolute path, not ${chosen}.`);
  const bundled = vscode.Uri.joinPath(
    extension,
    "bin",
    process.platform === "win32" ? "sculler.exe" : "sculler",
  ).fsPath;
  const binary = chosen || (existsSync(bundled) ? bundled : "sculler");
  try {
    await promisify(execFile)(binary, ["--version"], { cwd: neutralFolder, timeout: PATIENCE_MS });
    return binary;
  } catch (error) {
    const { code, message } = failureOf(error);
    const missing = chosen
      ? `There is no Sculler binary at ${chosen}. Correct the setting sculler.path, or clear it.`
      : "There is no Sculler binary in the extension or on PATH. Name one in the setting sculler.path.";
    throw new Error(code === "ENOENT" ? missing : `${binary} does not run. ${message}`, { cause: error });
  }
}
