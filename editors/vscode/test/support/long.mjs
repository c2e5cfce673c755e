// Makes a long session in a second Sculler, which is far quicker than typing it.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createMessageConnection } from "vscode-jsonrpc/node";

const READS = 16;
/** A prompt, reasoning, a remark, the reads and an answer. */
export const ITEMS_IN_A_TURN = READS + 4;

function replies(turn) {
  const calls = Array.from({ length: READS }, (_, index) => ({
    name: "read",
    arguments: { filePath: "log.txt", offset: index + 1, limit: 1 },
  }));
  const text = `- **Wind**: ${turn} knots\n- *Course*: \`north\`\n\n\`\`\`js\nconst turn = ${turn};\n\`\`\`\n\nEnd of turn ${turn}.`;
  return [{ reasoning: "The log will say.", text: "Reading the log.", calls }, { text }];
}

export async function storeLongSession(world, title, turns) {
  world.write("log.txt", "calm\n".repeat(READS));
  const server = spawn(process.env.SCULLER_BINARY, ["lsp"], { env: world.env, stdio: ["pipe", "pipe", "inherit"] });
  const connection = createMessageConnection(server.stdout, server.stdin);
  let onTurnEnd;
  connection.onNotification("sculler/event", ({ event }) => event.type === "turnEnded" && onTurnEnd());
  connection.listen();
  const initializationOptions = { sculler: { version: 1, chat: true, dialogs: true } };
  await connection.sendRequest("initialize", { processId: null, capabilities: {}, initializationOptions });
  await connection.sendNotification("initialized", {});
  const sessionId = (await connection.sendRequest("sculler/session/create", { cwd: world.workspace })).session.id;
  for (let turn = 1; turn <= turns; turn++) {
    world.model.script(replies(turn));
    const ended = new Promise((resolve) => (onTurnEnd = resolve));
    await connection.sendRequest("sculler/session/prompt", { sessionId, text: `Prompt ${turn}` });
    await ended;
    world.model.requests.length = 0;
  }
  await connection.sendRequest("sculler/session/rename", { sessionId, title });
  server.stdin.end();
  await once(server, "exit");
}
