// The conversation as a user of each SDK writes it: the SDK parses the first reply, which is then sent back with
// the tool results. xAI and Moonshot publish no npm SDK, so their clients are the AI SDK's providers.

import { createMoonshotAI } from "@ai-sdk/moonshotai";
import { createXai } from "@ai-sdk/xai";
import Anthropic from "@anthropic-ai/sdk";
import { Mistral } from "@mistralai/mistralai";
import { jsonSchema, stepCountIs, streamText } from "ai";
import OpenAI from "openai";

const toDataUrl = (image) => `data:image/png;base64,${image}`;

export async function runAnthropic({ url, apiKey, model, system, tools, prompt, image, maxTokens, readFile }) {
  const client = new Anthropic({ baseURL: url, apiKey });
  const source = { type: "base64", media_type: "image/png", data: image };
  const messages = [{ role: "user", content: [{ type: "text", text: prompt }, { type: "image", source }] }];
  const request = {
    model,
    max_tokens: maxTokens,
    thinking: { type: "adaptive", display: "summarized" },
    output_config: { effort: "high" },
    system: [{ type: "text", text: system }],
    tools: tools.map(({ parameters, ...tool }) => ({ ...tool, input_schema: parameters, eager_input_streaming: true })),
    messages,
  };
  const reply = await client.messages.stream(request).finalMessage();
  const results = reply.content
    .filter((block) => block.type === "tool_use")
    .map((call) => ({ type: "tool_result", tool_use_id: call.id, content: [{ type: "text", text: readFile(call.input) }] }));
  messages.push({ role: "assistant", content: reply.content }, { role: "user", content: results });
  await client.messages.stream(request).finalMessage();
}

export async function runOpenAi({ url, apiKey, model, system, tools, prompt, image, maxTokens, readFile }) {
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey });
  const content = [
    { type: "input_text", text: prompt },
    { type: "input_image", image_url: toDataUrl(image), detail: "auto" },
  ];
  const input = [{ type: "message", role: "user", content }];
  const request = {
    model,
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    max_output_tokens: maxTokens,
    reasoning: { effort: "high", summary: "auto" },
    instructions: system,
    tools: tools.map((tool) => ({ type: "function", ...tool, strict: false })),
    input,
  };
  const send = async () => (await collect(await client.responses.create(request))).at(-1).response.output;
  const output = await send();
  const results = output
    .filter((item) => item.type === "function_call")
    .map((call) => ({ type: "function_call_output", call_id: call.call_id, output: readFile(JSON.parse(call.arguments)) }));
  input.push(...output, ...results);
  await send();
}

/** Google documents its compatible endpoint for use with OpenAI's SDK. */
export async function runGemini({ url, apiKey, model, system, tools, prompt, image, maxTokens, readFile }) {
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey });
  const content = [{ type: "text", text: prompt }, { type: "image_url", image_url: { url: toDataUrl(image) } }];
  const messages = [{ role: "system", content: system }, { role: "user", content }];
  const request = {
    model,
    max_tokens: maxTokens,
    reasoning_effort: "high",
    stream_options: { include_usage: true },
    tools: tools.map((tool) => ({ type: "function", function: tool })),
    messages,
  };
  const reply = await client.chat.completions.stream(request).finalMessage();
  const results = reply.tool_calls.map((call) => ({
    role: "tool",
    tool_call_id: call.id,
    content: readFile(JSON.parse(call.function.arguments)),
  }));
  messages.push(reply, ...results);
  await client.chat.completions.stream(request).finalMessage();
}

export async function runMistral({ url, apiKey, model, system, tools, prompt, image, maxTokens, readFile }) {
  const client = new Mistral({ serverURL: url, apiKey });
  const content = [{ type: "text", text: prompt }, { type: "image_url", imageUrl: { url: toDataUrl(image) } }];
  const messages = [{ role: "system", content: system }, { role: "user", content }];
  const request = {
    model,
    maxTokens,
    reasoningEffort: "high",
    tools: tools.map((tool) => ({ type: "function", function: tool })),
    messages,
  };
  const send = async () => (await collect(await client.chat.stream(request))).map((event) => event.data.choices[0].delta);
  const deltas = await send();
  const toolCalls = deltas.flatMap((delta) => delta.toolCalls ?? []);
  const results = toolCalls.map((call) => ({
    role: "tool",
    toolCallId: call.id,
    content: readFile(JSON.parse(call.function.arguments)),
  }));
  messages.push({ role: "assistant", content: deltas.flatMap((delta) => delta.content ?? []), toolCalls }, ...results);
  await send();
}

export function runXai(conversation) {
  const provider = createXai({ baseURL: `${conversation.url}/v1`, apiKey: conversation.apiKey });
  return runAiSdk(provider, { xai: { store: false, reasoningEffort: "high" } }, conversation);
}

export function runKimi(conversation) {
  const provider = createMoonshotAI({ baseURL: `${conversation.url}/v1`, apiKey: conversation.apiKey });
  return runAiSdk(provider, { moonshotai: { reasoningEffort: "high" } }, conversation);
}

async function runAiSdk(provider, providerOptions, { model, system, tools, prompt, image, maxTokens, readFile }) {
  const toTool = (tool) => ({ description: tool.description, inputSchema: jsonSchema(tool.parameters), execute: readFile });
  const content = [{ type: "text", text: prompt }, { type: "file", mediaType: "image/png", data: image }];
  const result = streamText({
    model: provider(model),
    providerOptions,
    maxOutputTokens: maxTokens,
    instructions: system,
    tools: Object.fromEntries(tools.map((tool) => [tool.name, toTool(tool)])),
    messages: [{ role: "user", content }],
    stopWhen: stepCountIs(2),
  });
  await result.text;
}

async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}
