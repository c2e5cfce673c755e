// Sends one conversation through Sculler and through each vendor's SDK, and compares the requests that follow the
// tool calls. Every difference must be listed in differences.js, and every listed difference must still occur.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";

import { EXPECTED_DIFFERENCES } from "./differences.js";
import { runAnthropic, runGemini, runKimi, runMistral, runOpenAi, runXai } from "./sdks.js";
import { startServer } from "./server.js";

const VENDORS = [
  ["anthropic", "claude-sonnet-5-6", runAnthropic],
  ["openai", "gpt-6.2-sol", runOpenAi],
  ["xai", "grok-4.7", runXai],
  ["mistral", "mistral-large-latest", runMistral],
  ["moonshotai", "kimi-k3.1-pro", runKimi],
  ["google", "gemini-4-hydrogen", runGemini],
];
const API_KEY = "test-key";
const PROMPT = "Compare both files with this image.";
const IMAGE = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
/** Headers that describe the HTTP client and not the request. */
const CLIENT_HEADERS = /^(x-stainless-.*|user-agent|accept-(encoding|language)|sec-fetch-mode|connection|content-length)$/;

/** Runs the conversation over ACP. */
async function runSculler(directory, providerId, model, url) {
  const config = {
    model: `${providerId}/${model}#high`,
    provider: { [providerId]: { options: { baseURL: `${url}/v1`, apiKey: API_KEY } } },
    agent: { title: { disable: true } },
  };
  const env = { HOME: join(directory, "home"), OPENCODE_CONFIG_CONTENT: JSON.stringify(config) };
  const agent = spawn(process.env.SCULLER_BINARY, ["acp"], { cwd: directory, env, stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(agent.stdout)[Symbol.asyncIterator]();
  const call = async (method, params) => {
    agent.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", id: method, method, params })}\n`);
    for (;;) {
      const message = JSON.parse((await lines.next()).value);
      if (message.id === method) return message.result ?? assert.fail(message.error.message);
    }
  };
  try {
    await call("initialize", { protocolVersion: 1 });
    const { sessionId } = await call("session/new", { cwd: directory, mcpServers: [] });
    const prompt = [{ type: "text", text: PROMPT }, { type: "image", mimeType: "image/png", data: IMAGE }];
    await call("session/prompt", { sessionId, prompt });
  } finally {
    agent.stdin.end();
    await once(agent, "exit");
  }
}

/** Extracts what the application chooses, so that the SDK gets the same system prompt, tools and output limit. */
function extractSettings(body) {
  return {
    system: body.instructions ?? body.system?.[0].text ?? body.messages[0].content,
    maxTokens: body.max_tokens ?? body.max_output_tokens ?? body.max_completion_tokens,
    tools: body.tools.map((entry) => {
      const { name, description, parameters, input_schema } = entry.function ?? entry;
      return { name, description, parameters: parameters ?? input_schema };
    }),
  };
}

/** Returns one "path: kind" entry for each difference, with `[]` in place of array indices. */
function listDifferences(sculler, sdk, path) {
  if (sculler === sdk) return [];
  if (sdk === undefined) return [`${path}: only Sculler`];
  if (sculler === undefined) return [`${path}: only the SDK`];
  if (!(sculler instanceof Object && sdk instanceof Object)) return [`${path}: different`];
  const keys = new Set([...Object.keys(sculler), ...Object.keys(sdk)]);
  return [...keys].flatMap((key) => listDifferences(sculler[key], sdk[key], Array.isArray(sdk) ? `${path}[]` : `${path}.${key}`));
}

function normalizeRequest({ path, headers, body }) {
  const comparedHeaders = Object.fromEntries(Object.entries(headers).filter(([name]) => !CLIENT_HEADERS.test(name)));
  // Responses takes the system prompt either as `instructions` or as the first input item.
  if (body.input?.[0].role === "system") body.instructions = body.input.shift().content;
  return { path, headers: comparedHeaders, body };
}

for (const [providerId, model, runSdk] of VENDORS) {
  test(`the requests to ${providerId} differ only as explained`, { timeout: 60_000 }, async (context) => {
    const { server, requests, url } = await startServer();
    const directory = mkdtempSync(join(tmpdir(), "sculler-sdk-"));
    context.after(() => {
      server.close();
      rmSync(directory, { recursive: true });
    });
    for (const name of ["a.txt", "b.txt"]) writeFileSync(join(directory, name), `${name}\n`);

    await runSculler(directory, providerId, model, url);
    const readFile = ({ filePath }) => `1: ${filePath}\n(End of file, 1 line.)`;
    await runSdk({ url, apiKey: API_KEY, model, prompt: PROMPT, image: IMAGE, readFile, ...extractSettings(requests[0].body) });

    assert.equal(requests.length, 4);
    const [, scullerRequest, , sdkRequest] = requests.map(normalizeRequest);
    const differences = new Set(listDifferences(scullerRequest, sdkRequest, "request"));
    assert.deepEqual([...differences].sort(), Object.keys(EXPECTED_DIFFERENCES[providerId]).sort());
  });
}
