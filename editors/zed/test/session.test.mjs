// One thread in Zed, from its first prompt on. Each step builds on the one before, as Zed is slow to start.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { test } from "node:test";

import { startModel } from "../../support/model.mjs";
import { CENTRE, eventually, Zed } from "./zed.mjs";

const PRICES = "apple 3\npear 4\nplum 5\n";

const model = await startModel();
const zed = new Zed();

const call = (name, input) => ({ calls: [{ name, arguments: input }] });
const edit = (oldString, newString) => [
  call("read", { filePath: "prices.txt" }),
  call("edit", { filePath: "prices.txt", oldString, newString }),
];
const named = (way, method) => zed.frames(way).filter((frame) => frame.method === method);
const lastParams = (way, method) => named(way, method).at(-1)?.params;
const lastResult = (request = model.requests.at(-1)) =>
  request.messages.findLast(({ role }) => role === "tool").content;
const toolNames = () => model.requests.at(-1).tools.map((tool) => tool.function.name);

/** Returns what waits for the answer to the prompt. */
async function send(text) {
  const count = named("sent", "session/prompt").length;
  // Each thread has a process of its own, so ids come again.
  const earlier = zed.frames("received").length;
  zed.clickAt(700, 610);
  // The space closes the menu of commands.
  zed.type(`${text} `);
  zed.key("Return");
  const { id, params } = await eventually("Zed sends the prompt", async () => {
    await sleep(1000);
    const sent = named("sent", "session/prompt")[count];
    // Zed queues what is typed before it has taken in the last turn's end, and Return sends that.
    if (!sent) zed.key("Return");
    return sent;
  });
  assert.equal(params.prompt[0].text.trim(), text);
  const isEnd = (frame, at) => at >= earlier && frame.id === id && !frame.method;
  return () => eventually("the turn ends", () => zed.frames("received").find(isEnd));
}

async function turn(text, replies, meanwhile = () => {}) {
  model.script(replies);
  const ended = await send(text);
  await meanwhile();
  assert.deepEqual([(await ended()).result, model.clear()], [{ stopReason: "end_turn" }, []]);
}

async function show(text, name) {
  await zed.see(text);
  zed.shot(name);
}

const steps = {
  async "the entry from `sculler setup zed --write` starts a thread"() {
    const config = { ...model.config, permission: { bash: "ask" } };
    await zed.start(model, config, { "prices.txt": PRICES });
    zed.key("F1");
    await show("build mock", "start");
    assert.equal(lastParams("sent", "session/new").cwd, zed.workspace);
  },

  async "a command runs once it is approved"() {
    const replies = [call("bash", { command: "grep -c p prices.txt | tee count.txt" }), { text: "Three fruits." }];
    await turn("Count the fruits", replies, async () => {
      await show("Allow once", "approval");
      assert.equal(zed.read("count.txt"), null);
      await zed.click("Allow once");
    });
    await show("Three fruits", "command");
    assert.equal(zed.read("count.txt"), "3\n");
    assert.match(lastResult(), /^3\n/);
  },

  async "/undo asks before it takes back what a command did"() {
    await turn("/undo", [], async () => {
      await show("Undo them", "undo-confirmation");
      assert.equal(zed.read("count.txt"), "3\n");
      await zed.click("Undo them");
    });
    await show("Removed 1 file", "undone-command");
    assert.equal(zed.read("count.txt"), null);
  },

  async "an edit is in Zed's review, and can be rejected there"() {
    await turn("Raise the price of pears", [...edit("pear 4", "pear 6"), { text: "Pears cost more now." }]);
    assert.doesNotMatch(lastResult(), /^Cannot/);
    assert.doesNotMatch(JSON.stringify(model.requests.at(-1)), /Count the fruits/);
    assert.equal(lastParams("received", "fs/write_text_file").content, "apple 3\npear 6\nplum 5\n");
    assert.equal(zed.read("prices.txt"), "apple 3\npear 6\nplum 5\n");
    await show("Pears cost more", "edit");
    zed.key("F3");
    await zed.see("Open File", CENTRE);
    zed.shot("review");
    zed.clickAt(110, 70);
    await zed.click("Reject All");
    await eventually("Zed takes the edit back", () => zed.read("prices.txt") === PRICES);
  },

  async "unsaved text is read, and survives an edit"() {
    zed.clickAt(300, 500);
    zed.key("ctrl+End");
    zed.type("fig 9");
    await turn("Raise the price of plums", [...edit("plum 5", "plum 7"), { text: "Plums cost more now." }], () =>
      zed.see("Plums cost more"),
    );
    assert.match(lastResult(model.requests.at(-2)), /pear 4[^]*fig 9/);
    assert.doesNotMatch(lastResult(), /^Cannot/);
    assert.match(zed.read("prices.txt"), /^apple 3\npear 4\nplum 7\nfig 9\n?$/);
    await show("Reject All", "edit-of-unsaved-text");
  },

  async "/undo takes back the edit and leaves the user's text"() {
    const asks = named("received", "session/request_permission").length;
    await turn("/undo", []);
    await show("Restored 1 file", "undone-edit");
    assert.match(zed.read("prices.txt"), /^apple 3\npear 4\nplum 5\nfig 9\n?$/);
    assert.equal(named("received", "session/request_permission").length, asks);
  },

  async "a subagent asks in the thread, under its own name"() {
    const replies = [
      call("task", { subagent_type: "general", description: "Sort the list", prompt: "Sort prices.txt" }),
      call("bash", { command: "sort prices.txt > sorted.txt" }),
      { text: "It is in sorted.txt." },
      { text: "The list is sorted." },
    ];
    await turn("Have the list sorted", replies, async () => {
      await show("Allow once", "subagent-ask");
      const { sessionId, toolCall } = lastParams("received", "session/request_permission");
      assert.equal(sessionId, lastParams("sent", "session/prompt").sessionId);
      assert.match(toolCall.title, /general: Sort the list/);
      await zed.click("Allow once");
    });
    assert.equal(zed.read("sorted.txt"), "apple 3\nfig 9\npear 4\nplum 5\n");
    assert.match(lastResult(), /It is in sorted.txt/);
  },

  async "a question's choices are buttons"() {
    const options = [
      { label: "Monday", description: "A quiet day" },
      { label: "Saturday", description: "The market is open" },
    ];
    const questions = [{ question: "When should the sale start?", header: "Sale", options }];
    await turn("Plan a sale", [call("question", { questions }), { text: "The sale is planned." }], async () => {
      await show("Type an answer instead", "question");
      await zed.click("Saturday");
    });
    assert.match(lastResult(), /Answer: Saturday/);
    await show("The sale is planned", "answered");
  },

  async "the mode picker switches the agent"() {
    await zed.click("build");
    await show("coordinator", "modes");
    zed.key("Down", "Return");
    const chosen = await eventually("Zed sends the mode", () => lastParams("sent", "session/set_config_option"));
    assert.deepEqual([chosen.configId, chosen.value], ["mode", "plan"]);
    const before = zed.read("prices.txt");
    await turn("Make apples free", [...edit("apple 3", "apple 0"), { text: "I can only plan." }]);
    assert.ok(toolNames().includes("plan_exit"));
    assert.equal(zed.read("prices.txt"), before);
  },

  async "leaving plan mode shows the plan, and moves the picker"() {
    const content =
      "# Free apples\n\n1. Set the price of apples to 0 in `prices.txt`, and leave the other fruits as they are.\n";
    const replies = [
      call("write", { filePath: ".sculler/plans/apples.md", content }),
      call("plan_exit", {}),
      { text: "Ready to start." },
    ];
    await turn("Write it down", replies, async () => {
      await show("Yes, switch to", "plan");
      await zed.see("Free apples");
      await zed.click("Yes, switch to");
    });
    assert.equal(zed.read(".sculler/plans/apples.md"), content);
    assert.doesNotMatch(lastResult(model.requests.at(-2)), /^Cannot/);
    assert.ok(!toolNames().includes("plan_exit"));
    await zed.see("Ready to start");
    await show("build mock", "switched");
  },

  async "with no key, a button leads to the login in Zed's terminal"() {
    const count = named("sent", "session/new").length;
    zed.configure({});
    zed.key("F1");
    await eventually("a new thread", () => named("sent", "session/new")[count]);
    await zed.see("Recent");
    const ended = await send("Hello");
    assert.equal((await ended()).error.code, -32000);
    await show("Authenticate", "no-key");
    await zed.click("Authenticate");
    await zed.click("Add an API key");
    await zed.see("Provider (a number", CENTRE);
    zed.configure(model.config);
    zed.type("mock");
    zed.key("Return");
    await zed.see("API key for mock", CENTRE);
    zed.shot("login");
    zed.type("test-key");
    zed.key("Return");
    await zed.see("build mock");
    await turn("Hello again", [{ text: "The key works." }]);
    await show("The key works", "logged-in");
  },
};

test("a thread in Zed", async (suite) => {
  let hasFailed = false;
  for (const [name, step] of Object.entries(steps)) {
    await suite.test(name, { skip: hasFailed }, async () => {
      try {
        await step();
      } catch (error) {
        hasFailed = true;
        zed.shot("failure");
        throw error;
      }
    });
  }
  await zed.stop();
  model.close();
});
