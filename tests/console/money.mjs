// Dollars beside credits, and what bounds spending.

import assert from "node:assert/strict";
import { test } from "node:test";
import { dollars, money } from "../../gateway/console/lib/money.js";
import { barOf, button, field, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish, held, say } from "./harness/model.mjs";
import { fill } from "./harness/samples.mjs";

test("a credit is a cent, and no spend reads as nothing", () => {
  const amounts = [0, 0.00004, 0.41, 2.4, 182.4, 1e9].map(dollars);
  assert.deepEqual(amounts, ["$0.00", "$0.0000004", "$0.0041", "$0.02", "$1.82", "$10,000,000.00"]);
  assert.equal(money(1), "1 credit ($0.01)");
});

deskTest("no page gives credits without dollars", async (desk, page) => {
  const pages = await fill(desk);
  await desk.open("inbox");
  let found = 0;
  for (const [address, text] of Object.entries(pages)) {
    await desk.go(address);
    await sees(page.getByRole("main"), text);
    const shown = await page.getByRole("main").innerText();
    assert.doesNotMatch(shown, /\d credits?\b(?! \(\$)/, address);
    for (const cell of await page.locator("td[data-title=Credits], .shares .figure").allTextContents()) {
      assert.match(cell, /^[\d.,]+ \(\$[\d.,]+\)$/, address);
      found++;
    }
  }
  assert.notEqual(found, 0);
});

deskTest("the default budget is set, fills the task dialog, and can be cleared there", async (desk, page) => {
  await desk.agent("analyst");
  await desk.api("PUT", "automations/dawn", { agent: "analyst", goal: "Brief us", schedule: { every: "24h" } });
  await desk.open("settings/caps");
  const panel = page.locator("section", { hasText: "Default budget" });
  await sees(panel, "may spend 200 credits ($2.00)");
  await field(panel, "Budget").fill("350");
  await press(panel, "Save");
  await sees(panel, "may spend 350 credits ($3.50)");

  await desk.go("automations/dawn");
  await press(page, "Edit");
  assert.equal(await field(page, "Budget each time").inputValue(), "");
  await desk.go("agents/analyst");
  await press(page, "Give the agent a task");
  assert.equal(await field(page, "Budget").inputValue(), "350");
  await submitDialog(page, { "What does done look like?": "A note exists", Budget: "" }, "Start task");
  await sees(barOf(page), "no budget");
});

deskTest("a session shows what its chat has cost, and reports name the model that answered", async (desk, page) => {
  const last = held(say("Still none."));
  await desk.agent("analyst", [call("list_files", {}), say("There are none."), call("list_files", {}), last]);
  const write = (text) => desk.api("POST", "agents/analyst/messages", { text });
  await desk.open("agents/analyst");
  await sees(page, "A chat reply costs at most 200 credits ($2.00).");
  await write("Which files are there?");
  await sees(page, "Last reply: 4 of 200 credits ($0.04 of $2.00) · All chat: 4 credits ($0.04)");
  await write("And now?");
  await sees(page, "This reply: 2 of 200 credits ($0.02 of $2.00) · All chat: 6 credits ($0.06)");
  last.release();
  await sees(page, "All chat: 8 credits");

  await desk.go("operations");
  await field(page, "By").selectOption("Model that answered");
  await sees(page.getByRole("row", { name: "scripted-stand-in" }), "8 ($0.08)");
  await desk.agent("scout", [finish("Done.")]);
  await desk.go(`tasks/${(await desk.give("agents/scout", "A note exists")).id}`);
  await sees(page.locator(".aside"), "default (scripted-stand-in)");
});

deskTest("a chat that wants more than the default budget asks in the session and the inbox", async (desk, page) => {
  await desk.agent("analyst", [call("task_start", { goal: "A long note exists", mode: "goal", budget: 900 })]);
  await desk.open("agents/analyst");
  await desk.api("POST", "agents/analyst/messages", { text: "Write a long note." });
  await sees(page.locator(".card"), "The task may spend 900 credits ($9.00).");
  const colleague = await desk.colleague("inbox");
  await sees(colleague.locator(".card"), "The task may spend 900 credits ($9.00).");
  await press(colleague, "Approve");
  await sees(barOf(page), "of 900 credits");
  await button(page, "Approve").waitFor({ state: "detached" });
});
