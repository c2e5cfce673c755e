// Bundles the extension and its chat into dist/, with the licences of the libraries that went in.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";

const root = join(import.meta.dirname, "..");
const dist = join(root, "dist");

function notices(inputs) {
  const folders = new Set(inputs.flatMap((input) => input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []));
  const licences = [...folders].sort().flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => /^licen[sc]e/i.test(name))
      .map((name) => `${folder.split("node_modules/").pop()}\n\n${readFileSync(join(root, folder, name), "utf8")}`),
  );
  return licences.join(`\n${"-".repeat(80)}\n`);
}

rmSync(dist, { recursive: true, force: true });
const common = { absWorkingDir: root, outdir: dist, bundle: true, minify: true, metafile: true, target: "es2023" };
const results = await Promise.all([
  build({ ...common, entryPoints: { extension: "src/host/extension.ts" }, platform: "node", external: ["vscode"] }),
  build({ ...common, entryPoints: { chat: "src/chat/main.tsx" }, loader: { ".ttf": "file", ".svg": "dataurl" } }),
]);
const inputs = results.flatMap(({ metafile }) => Object.keys(metafile.inputs));
writeFileSync(join(dist, "ThirdPartyNotices.txt"), notices(inputs));
