import { call, edit, expect, test } from "./support/fixtures.mjs";

test("the model gets the active file, and what the editor's language servers know", async ({
  editor,
  model,
  world,
}) => {
  world.write("known.css", ".harbour {\n  --sea: red;\n  color: var(--sea);\n}\n");
  await editor.openFile("known.css");
  await editor.code.locator(".colorpicker-color-decoration").first().waitFor();
  await editor.turn("a greeting");
  expect(editor.told()).toContain("known.css");

  async function answerTo(operation, where) {
    await editor.turn(operation, call("lsp", { operation, filePath: "known.css", ...where }));
    return model.requests.at(-1).messages.findLast(({ role }) => role === "tool").content;
  }
  expect(await answerTo("documentSymbol")).toContain(".harbour");
  expect(await answerTo("goToDefinition", { line: 3, query: "sea" })).toContain("known.css:2");
  expect(await answerTo("hover", { line: 3, query: "color" })).toContain("Sets the color");
  await editor.turn("a mistake", edit("known.css", "color:", "color"));
  await editor.code.locator(".squiggly-error").first().waitFor();
  expect(await answerTo("diagnostics")).toContain("colon expected");
});
