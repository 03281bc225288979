// Each figure, and the tasks that it leads to.

import assert from "node:assert/strict";
import { field, press, sees } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, fail, finish } from "./harness/model.mjs";

const region = (page, name) => page.getByRole("region", { name, exact: true });
const column = (scope, title) => scope.locator(`td[data-title="${title}"]`).allTextContents();

/** A team that spends 8 credits, of which its member spends 2, and then a task that spends 2. */
async function spend(desk) {
  await desk.agent("lead", [
    call("assign", { assignments: [{ member: "writer", brief: "Write." }] }),
    call("review", { verdicts: [{ member: "writer", verdict: "accept" }] }),
    finish("Explained."),
  ]);
  for (const name of ["writer", "scout"]) await desk.agent(name, [finish("Done.")]);
  await desk.api("PUT", "channels/research", { lead: "lead", members: ["writer"] });
  for (const [session, goal] of [
    ["channels/research", "The fall is explained"],
    ["agents/scout", "Margins are known"],
  ]) {
    await desk.api("GET", `/v1/tasks/${(await desk.give(session, goal)).id}?wait=60s`);
  }
}

deskTest("a figure leads to exactly its tasks, and Back keeps the filters", async (desk, page) => {
  await spend(desk);
  await desk.open("operations");
  await sees(region(page, "Costliest tasks"), "Margins are known");
  assert.deepEqual(await column(region(page, "Costliest tasks"), "Credits"), ["8 ($0.08)", "2 ($0.02)"]);
  await field(page, "Period").selectOption("7d");
  await region(page, "Cost report").getByRole("link", { name: "writer" }).click();
  await sees(page, "Agent: writer · 2 credits ($0.02) in all");
  assert.deepEqual(await column(page, "Task"), ["The fall is explained"]);
  await page.goBack();
  await field(page, "By").selectOption("channel");
  await sees(region(page, "Cost report").getByRole("row", { name: "research" }), "8 ($0.08)");

  await page.getByRole("link", { name: "2 Done" }).click();
  await sees(region(page, "Tasks"), "Margins are known");
  assert.deepEqual(await column(page, "Credits"), ["2 ($0.02)", "8 ($0.08)"]);
  await field(page, "First").selectOption("Costliest");
  await page.locator("tbody tr:first-child", { hasText: "The fall is explained" }).waitFor();
  await page.goBack();
  assert.deepEqual([await field(page, "By").inputValue(), await field(page, "Period").inputValue()], ["channel", "7d"]);
});

deskTest("the report and the chart name the reader's day", async (desk, page) => {
  await spend(desk);
  // At any time, one of these is on another day than UTC.
  const timezoneId = new Date().getUTCHours() < 11 ? "Pacific/Pago_Pago" : "Pacific/Kiritimati";
  const reader = await page.context().browser().newPage({ timezoneId });
  try {
    await desk.open("operations?period=7d&by=day", undefined, reader);
    const { at } = (await desk.api("GET", `/v1/operations?project=${desk.name}`)).spend.at(-1);
    const dayAs = (locale, style) => new Date(at).toLocaleDateString(locale, { timeZone: timezoneId, ...style });
    await sees(region(reader, "Cost report"), dayAs("en-CA"));
    const plot = reader.locator(".u-over");
    const { width } = await plot.boundingBox();
    // The last of the nine steps is an empty day.
    await plot.hover({ position: { x: (width * 8) / 9, y: 20 } });
    await sees(reader.locator(".u-legend"), dayAs("en-US", { dateStyle: "medium" }));
    await sees(reader.locator(".u-legend"), "10 ($0.10)");
  } finally {
    await reader.close();
  }
});

deskTest("the inbox lists a task that paused itself, and says when a card's task is paused", async (desk, page) => {
  await desk.agent("scout", [...Array(3).fill(fail(401, { message: "The key is wrong." })), finish("Done.")]);
  await desk.agent("writer", [call("write_file", { path: "a.md", content: "A" })], { tools: { write_file: "ask" } });
  const { id } = await desk.give("agents/scout", "Margins are known");
  await desk.open("inbox");
  await sees(page, "Paused: The model failed");
  await press(page, "Resume");
  await sees(page, "Nothing is waiting for you.");
  await desk.api("GET", `/v1/tasks/${id}?wait=60s`);

  const asking = await desk.give("agents/writer", "A note exists");
  await sees(page, "wants to run");
  await desk.api("POST", `/v1/tasks/${asking.id}/pause`);
  await sees(page, "Its task is paused");

  // It is done by now, and still behind the figure.
  await desk.go("operations");
  await page.getByRole("link", { name: "The model failed" }).click();
  await sees(region(page, "Tasks"), "Task done");
  assert.deepEqual(await column(page, "Goal"), ["Margins are known"]);
});
