// Every way in which Sculler's request differs from the SDK's, and why.

const ACCEPT = { "request.headers.accept: different": "Sculler names the event stream that `stream: true` selects." };
const CACHE_KEY = { "request.body.prompt_cache_key: only Sculler": "An option of the SDK that improves cache hits." };
const TOOL_CHOICE = { "request.body.tool_choice: only the SDK": "The SDK spells out the default, `auto`." };

export const EXPECTED_DIFFERENCES = {
  anthropic: {
    ...ACCEPT,
    "request.body.system[].cache_control: only Sculler": "A cache breakpoint, which the SDK leaves to its caller.",
    "request.body.messages[].content[].cache_control: only Sculler": "Two more cache breakpoints.",
    "request.body.messages[].content[].is_error: only Sculler": "Sculler spells out the default, `false`.",
    "request.headers.anthropic-version: different":
      "Sculler sends 2023-06-01, as the AI SDK does. Gateways know it, and it lets older models take `temperature`.",
    "request.headers.x-api-key: only Sculler": "The API takes the key in either header. Its docs use this one.",
    "request.headers.authorization: only the SDK": "The other header for the key.",
  },
  openai: { ...ACCEPT, ...CACHE_KEY },
  xai: {
    ...ACCEPT,
    ...CACHE_KEY,
    ...TOOL_CHOICE,
    "request.body.input[].type: only Sculler": "Sculler spells out the default item type, `message`.",
    "request.body.input[].id: different": "Sculler returns a call's item id. The SDK repeats the `call_id` there.",
    "request.body.input[].content[].detail: only Sculler": "An option of the SDK, at its default, `auto`.",
    "request.body.tools[].strict: only Sculler": "An option of the SDK. `false` keeps optional parameters optional.",
  },
  mistral: {
    ...CACHE_KEY,
    "request.body.messages[].prefix: only the SDK": "The SDK spells out the default, `false`.",
    "request.body.messages[].tool_calls[].index: only the SDK": "The SDK echoes this optional field of the stream.",
    "request.headers.cookie: only the SDK": "The SDK sends it empty.",
  },
  moonshotai: { ...ACCEPT, ...CACHE_KEY, ...TOOL_CHOICE },
  google: {
    ...ACCEPT,
    "request.body.messages[].parsed: only the SDK": "OpenAI's stream helper adds it as `null`.",
    "request.body.messages[].refusal: only the SDK": "OpenAI's stream helper adds it as `null`.",
  },
};
