import { call, edit, expect, test } from "./support/fixtures.mjs";

const LINES = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", ""];

const lens = (editor, name) => editor.code.locator(".codelens-decoration a", { hasText: name });
const changes = (editor) => editor.chat.getByRole("region", { name: "Changes" });
const seesLines = (editor, lines) => expect.poll(() => editor.lines()).toEqual(lines);

async function open(editor, world, name) {
  world.write(name, LINES.join("\n"));
  await editor.openFile(name);
}

test("an edit lands in an unsaved buffer, which is saved before a command", async ({ editor, world }) => {
  await open(editor, world, "unsaved.txt");
  await editor.page.keyboard.insertText("🚣 typed ");
  await editor.turn("the edit", edit("unsaved.txt", "typed one", "typed ONE"));
  await seesLines(editor, LINES.with(0, "🚣 typed ONE"));
  await editor.turn("the command", call("bash", { command: "head -1 unsaved.txt" }));
  await expect(editor.log.locator(".output")).toContainText("🚣 typed ONE");
});

test("one hunk is reverted, another kept, and the marks follow typing", async ({ editor, world }) => {
  await open(editor, world, "hunks.txt");
  await editor.turn(
    "three edits",
    ...["one", "five", "nine"].map((word) => edit("hunks.txt", word, word.toUpperCase())),
  );
  await expect(lens(editor, "Revert")).toHaveCount(3);
  await editor.code.locator(".view-line", { hasText: "three" }).click();
  await editor.press("End", "Enter", "Control+Alt+]");
  await expect(editor.page.locator('[id="status.editor.selection"]')).toContainText("Ln 6");
  await editor.press("Control+Alt+n");
  const typed = LINES.toSpliced(3, 0, "");
  await seesLines(editor, typed.with(0, "ONE").with(9, "NINE"));
  await expect(lens(editor, "Revert")).toHaveCount(2);
  await lens(editor, "Revert").last().click();
  await seesLines(editor, typed.with(0, "ONE"));
  await expect(lens(editor, "Keep")).toHaveCount(1);
  await lens(editor, "Keep").click();
  await expect(changes(editor)).toHaveCount(0);
  await expect(lens(editor, "Keep")).toHaveCount(0);
  await expect(editor.chat.getByRole("list", { name: "Waiting input" })).toHaveCount(0);
  await seesLines(editor, typed.with(0, "ONE"));
});

test("files are compared side by side, and kept or reverted whole", async ({ editor, world }) => {
  world.write("left.txt", "before\n");
  const write = (filePath) => call("write", { filePath, content: "new\n" });
  await editor.turn("three files", edit("left.txt", "before", "after"), write("wanted.txt"), write("unwanted.txt"));
  await expect(changes(editor)).toContainText("3 files");
  await editor.button(/^modified left\.txt/).click();
  await expect(editor.page.locator(".monaco-diff-editor .editor.original")).toContainText("before");
  await expect(editor.page.locator(".monaco-diff-editor .editor.modified")).toContainText("after");
  await editor.button("Keep wanted.txt").click();
  await expect(changes(editor)).toContainText("2 files");
  await editor.button("Revert all").click();
  await expect(changes(editor)).toHaveCount(0);
  expect([world.has("wanted.txt"), world.has("unwanted.txt")]).toEqual([true, false]);
  await editor.openFile("left.txt");
  await seesLines(editor, ["before", ""]);
});

test("undo, redo and rewind take back files and messages", async ({ editor, world }) => {
  await open(editor, world, "undo.txt");
  await editor.turn("first", edit("undo.txt", "one", "ONE"));
  await editor.turn("second", edit("undo.txt", "nine", "NINE"));
  await editor.command("Sculler: Undo Last Turn");
  await seesLines(editor, LINES.with(0, "ONE"));
  await editor.seesEnd("Done with first");
  await expect(editor.input).toHaveValue("second");
  await editor.input.fill("");
  await editor.button("Redo").click();
  await seesLines(editor, LINES.with(0, "ONE").with(8, "NINE"));
  await editor.seesEnd("Done with second");
  await editor.button("Show what this turn changed").first().click();
  await expect(editor.code).toContainText("+ONE");
  await expect(editor.code).not.toContainText("NINE");
  await editor.openFile("undo.txt");
  await editor.button("Rewind to here").first().click();
  await editor.pick("Files and conversation");
  await seesLines(editor, LINES);
  await expect(editor.input).toHaveValue("first");
  await expect(editor.chat.locator(".prompt")).toHaveCount(0);
});

test("a fork goes on from before a prompt", async ({ editor }) => {
  await editor.turn("trunk");
  await editor.turn("branch");
  await editor.button("Fork from here").last().click();
  await editor.seesEnd("Done with trunk");
  await expect(editor.input).toHaveValue("branch");
});

test("an inline edit changes the selection with the chat closed", async ({ editor, model, world }) => {
  await editor.command("View: Show Explorer");
  await open(editor, world, "inline.txt");
  model.script([{ calls: [edit("inline.txt", "two", "TWO")], gate: "inline" }, { text: "Shouted." }]);
  await editor.press("ArrowDown", "Shift+ArrowDown", "Control+Alt+e");
  await editor.quickInput.getByText("Edit line 2").waitFor();
  await editor.page.keyboard.type("shout it\n");
  await expect(editor.notification("Sculler is editing line 2")).toBeVisible();
  model.open("inline");
  await seesLines(editor, LINES.with(1, "TWO"));
  await expect(lens(editor, "Keep")).toHaveCount(1);
  await expect(editor.notification("Sculler is editing")).toBeHidden();
  expect(editor.told()).toContain("shout it");
  await expect(editor.page.locator(".explorer-folders-view")).toBeVisible();
});

test("an emoji survives an edit, a revert, an undo and a redo", async ({ editor, world }) => {
  async function expectLine(line) {
    await seesLines(editor, [line, ""]);
    await expect.poll(() => world.read("emoji.txt")).toBe(`${line}\n`);
  }
  // These characters share their first UTF-16 code unit.
  const original = "x 🔴 y 🌟 🌈";
  const edited = "x 🟢 y 🌈 🌟";
  world.write("emoji.txt", `${original}\n`);
  await editor.openFile("emoji.txt");
  await editor.turn("the first edit", edit("emoji.txt", original, edited));
  await expectLine(edited);
  await lens(editor, "Revert").click();
  await expectLine(original);
  await editor.turn("the second edit", edit("emoji.txt", "x 🔴 y", "x 🟢 y"));
  await expectLine("x 🟢 y 🌟 🌈");
  await editor.command("Sculler: Undo Last Turn");
  await expectLine(original);
  await editor.input.fill("");
  await editor.button("Redo").click();
  await expectLine("x 🟢 y 🌟 🌈");
  // A repair would take more than one step of the editor's own undo.
  await editor.openFile("emoji.txt");
  await editor.press("Control+z");
  await seesLines(editor, [original, ""]);
});
