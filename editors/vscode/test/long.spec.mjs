import { expect, test } from "./support/fixtures.mjs";
import { ITEMS_IN_A_TURN, storeLongSession } from "./support/long.mjs";

const TURNS = 2000 / ITEMS_IN_A_TURN;

test("a session of 2,000 messages opens at its end, scrolls to its start, and streams", async ({
  editor,
  model,
  world,
}) => {
  test.slow();
  await storeLongSession(world, "A long voyage", TURNS);
  await editor.command("Sculler: Open Past Session…");
  await editor.pick("A long voyage");
  await expect(editor.log.getByText(`End of turn ${TURNS}.`)).toBeInViewport();
  const items = editor.log.locator(".item");
  expect(await items.count()).toBeLessThan(2000);

  await editor.log.hover();
  await expect(async () => {
    await editor.page.mouse.wheel(0, -1_000_000);
    await expect(editor.log.getByText("Prompt 1", { exact: true })).toBeInViewport({ timeout: 200 });
  }).toPass({ intervals: [50] });
  await expect(items).toHaveCount(2000);

  model.script([
    { text: "Still here.", gate: "long", calls: [{ name: "list" }] },
    { text: "More.\n\n".repeat(100) + "The end." },
  ]);
  await editor.send("Are you there?");
  await expect(editor.log.getByText("Still here.")).toBeInViewport();
  await editor.log.hover();
  await editor.page.mouse.wheel(0, -300);
  await expect(editor.button("Go to the latest message")).toBeVisible();
  model.open("long");
  await editor.seesEnd("The end.");
  await expect(editor.log.getByText("The end.")).not.toBeInViewport();
  await editor.button("Go to the latest message").click();
  await expect(editor.log.getByText("The end.")).toBeInViewport();
});
