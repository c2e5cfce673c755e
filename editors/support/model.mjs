// A scripted model for the editor suites. It needs Node 20 and nothing else.
//
// `node model.mjs` listens on a free loopback port, prints its base URL as its first line, and exits when stdin closes.
// From JavaScript, `await startModel()` gives `{ url, config, env, requests, script(replies), clear(), open(gate),
// close() }`, and `authorization`, that header of the latest request.
//
//   POST /v1/chat/completions  OpenAI Chat Completions, streamed. Each request takes the first reply of the script
//                              that fits it, or "ok" if none does. A request for a title gets TITLE and takes none.
//   POST /script               Adds a JSON array of replies to the script. A reply has any of:
//                                text       a string, streamed word by word
//                                reasoning  a string, streamed before the text
//                                calls      [{name, arguments}], tool calls with their arguments as an object
//                                gate       a name: stream the text, then hold the calls and the end until it opens
//                                when       fits only a request whose body contains this text
//   DELETE /script             Drops the replies that are left, and returns them.
//   POST /open/<gate>          Opens a gate, before or after a reply reaches it. It stays open.
//   GET /requests              The bodies of the requests so far, without those for titles.
//   GET /config                A sculler.json that uses this model, as "mock/m". "mock/other" is the same model.
//   GET /env                   The variables that keep Sculler's search for local models on this server.

import { once } from "node:events";
import { realpathSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

export const TITLE = "Scripted session";

const DISCOVERY_VARIABLES = ["OLLAMA_HOST", "LMSTUDIO_HOST", "LLAMACPP_HOST", "SCULLER_MODELS_URL"];

function configFor(url) {
  const model = { limit: { context: 200_000, output: 8000 }, cost: { input: 3, output: 15 } };
  const options = { baseURL: `${url}/v1`, apiKey: "test-key" };
  const mock = { npm: "@ai-sdk/openai-compatible", options, models: { m: model, other: model } };
  return { model: "mock/m", provider: { mock } };
}

function wantsTitle(body) {
  const content = body.messages?.[0]?.content;
  return String(content?.[0]?.text ?? content).startsWith("Write a title");
}

const words = (text = "") => text.match(/\s*\S+|\s+/g) ?? [];

export async function startModel() {
  const replies = [];
  const requests = [];
  const gates = new Map();
  let callCount = 0;

  function gate(name) {
    if (!gates.has(name)) {
      const made = {};
      made.opened = new Promise((resolve) => (made.open = resolve));
      gates.set(name, made);
    }
    return gates.get(name);
  }

  function choose(body) {
    if (wantsTitle(body)) return { text: TITLE };
    requests.push(body);
    const source = JSON.stringify(body);
    const fits = ({ when = "" }) => source.includes(when) || source.includes(JSON.stringify(when).slice(1, -1));
    const index = replies.findIndex(fits);
    return index < 0 ? { text: "ok" } : replies.splice(index, 1)[0];
  }

  async function complete(body, response) {
    const { reasoning, text, calls = [], gate: held } = choose(body);
    const send = (event) => response.write(`data: ${JSON.stringify(event)}\n\n`);
    const sendDelta = (delta) => send({ choices: [{ index: 0, delta }] });
    response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
    for (const word of words(reasoning)) sendDelta({ reasoning_content: word });
    for (const word of words(text)) sendDelta({ content: word });
    if (held) await gate(held).opened;
    calls.forEach(({ name, arguments: input = {} }, index) => {
      const call = { index, id: `call_${++callCount}`, function: { name, arguments: JSON.stringify(input) } };
      sendDelta({ tool_calls: [call] });
    });
    send({ choices: [{ index: 0, delta: {}, finish_reason: calls.length ? "tool_calls" : "stop" }] });
    send({ choices: [], usage: { prompt_tokens: Math.ceil(JSON.stringify(body).length / 4), completion_tokens: 20 } });
    response.end("data: [DONE]\n\n");
  }

  async function serve(request, response) {
    const answer = (value) =>
      response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(value));
    const route = `${request.method} ${decodeURIComponent(request.url)}`;
    if (route === "POST /v1/chat/completions") {
      model.authorization = request.headers.authorization;
      return complete(await json(request), response);
    }
    if (route === "POST /script") return answer(model.script(await json(request)));
    if (route === "DELETE /script") return answer(model.clear());
    if (route.startsWith("POST /open/")) return answer(model.open(route.slice("POST /open/".length)) ?? true);
    if (route === "GET /requests") return answer(requests);
    if (route === "GET /config") return answer(model.config);
    if (route === "GET /env") return answer(model.env);
    response.writeHead(404).end();
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error) => {
      if (!response.headersSent) response.writeHead(400);
      response.end(String(error));
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  const model = {
    url,
    requests,
    config: configFor(url),
    env: Object.fromEntries(DISCOVERY_VARIABLES.map((name) => [name, url])),
    script: (more) => replies.push(...more),
    clear: () => replies.splice(0),
    open: (name) => gate(name).open(),
    close: () => server.close().closeAllConnections(),
  };
  return model;
}

if (process.argv[1] && realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const model = await startModel();
  console.log(model.url);
  process.stdin.on("end", model.close).resume();
}
