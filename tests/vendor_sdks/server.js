// A loopback model that answers with reasoning, text and two parallel calls, and then with a final text.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const REASONING = "Both files are needed.";
const TEXT = "Reading both.";
const CALLS = ["a.txt", "b.txt"].map((filePath, index) => ({
  id: `call0000${index}`,
  name: "read",
  arguments: JSON.stringify({ filePath }),
}));

function createAnthropicEvents(model, calls) {
  const blocks = [
    [
      { type: "thinking", thinking: "", signature: "" },
      { type: "thinking_delta", thinking: REASONING },
      { type: "signature_delta", signature: "signed" },
    ],
    [{ type: "text", text: "" }, { type: "text_delta", text: TEXT }],
    ...calls.map((call) => [
      { type: "tool_use", id: call.id, name: call.name, input: {} },
      { type: "input_json_delta", partial_json: call.arguments },
    ]),
  ];
  const usage = { input_tokens: 10, output_tokens: 10 };
  return [
    { type: "message_start", message: { id: "msg_1", type: "message", role: "assistant", model, content: [], usage } },
    ...blocks.flatMap(([block, ...deltas], index) => [
      { type: "content_block_start", index, content_block: block },
      ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
      { type: "content_block_stop", index },
    ]),
    { type: "message_delta", delta: { stop_reason: calls.length ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ];
}

function createResponsesEvents(model, calls) {
  const status = "completed";
  const output = [
    { type: "reasoning", id: "rs_1", summary: [{ type: "summary_text", text: REASONING }], encrypted_content: "signed" },
    { type: "message", id: "msg_1", role: "assistant", status, content: [{ type: "output_text", text: TEXT, annotations: [] }] },
    ...calls.map((call) => ({ ...call, type: "function_call", id: `fc_${call.id}`, call_id: call.id, status })),
  ];
  // xAI's schema requires the status of a reasoning item, which OpenAI omits.
  if (model.startsWith("grok")) output[0].status = status;
  const deltasByType = {
    reasoning: [
      { type: "response.reasoning_summary_part.added", summary_index: 0, part: { type: "summary_text", text: "" } },
      { type: "response.reasoning_summary_text.delta", summary_index: 0, delta: REASONING },
    ],
    message: [{ type: "response.output_text.delta", content_index: 0, delta: TEXT }],
    function_call: [],
  };
  const response = { id: "resp_1", object: "response", created_at: 1, model, status, output };
  return [
    { type: "response.created", response: { ...response, status: "in_progress", output: [] } },
    ...output.flatMap((item, output_index) => [
      { type: "response.output_item.added", output_index, item: item.content ? { ...item, content: [] } : item },
      ...deltasByType[item.type].map((delta) => ({ ...delta, output_index, item_id: item.id })),
      { type: "response.output_item.done", output_index, item },
    ]),
    { type: "response.completed", response: { ...response, usage: { input_tokens: 10, output_tokens: 10 } } },
  ];
}

function createChatEvents(model, calls) {
  const toolCalls = calls.map(({ id, ...call }, index) => ({ index, id, type: "function", function: call }));
  let deltas = [{ reasoning_content: REASONING }, { content: TEXT }];
  if (model.startsWith("mistral")) {
    const thinking = { type: "thinking", thinking: [{ type: "text", text: REASONING }], signature: "signed" };
    deltas = [{ content: [thinking] }, { content: [{ type: "text", text: TEXT }] }];
  } else if (model.startsWith("gemini")) {
    deltas = [{ content: TEXT }];
    if (calls.length) toolCalls[0].extra_content = { google: { thought_signature: "signed" } };
  }
  const createChunk = (delta, finish_reason = null) => ({
    id: "chat_1",
    object: "chat.completion.chunk",
    created: 1,
    model,
    choices: [{ index: 0, delta: { role: "assistant", ...delta }, finish_reason }],
  });
  const lastChunk = calls.length ? createChunk({ tool_calls: toolCalls }, "tool_calls") : createChunk({}, "stop");
  return [...deltas.map((delta) => createChunk(delta)), lastChunk];
}

/** Starts the server. `requests` collects each request's path, headers and body. */
export async function startServer() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ path: request.url, headers: request.headers, body });
    const calls = JSON.stringify(body).includes(CALLS[0].id) ? [] : CALLS;
    const endpoint = request.url.split("/").at(-1);
    const createEvents = { messages: createAnthropicEvents, responses: createResponsesEvents, completions: createChatEvents };
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const event of createEvents[endpoint](body.model, calls)) {
      response.write(`${event.type ? `event: ${event.type}\n` : ""}data: ${JSON.stringify(event)}\n\n`);
    }
    response.end(endpoint === "completions" ? "data: [DONE]\n\n" : "");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, requests, url: `http://127.0.0.1:${server.address().port}` };
}
