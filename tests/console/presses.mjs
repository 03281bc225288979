// No control acts on something that moved under the pointer, and no deliberate press is lost in silence.

import assert from "node:assert/strict";
import { barOf, button, dialogOf, field, noteOf, press, sees, seesBar, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { handOn } from "./harness/hand.mjs";
import { call, finish, held, say } from "./harness/model.mjs";
import { PLAN } from "./harness/samples.mjs";

const ASKS_TO_WRITE = { tools: { write_file: "ask" } };
const PAUSED = ["Edit", "Resume", "Stop"];
const REVIEWS = `
version: 1
name: reviews
steps:
  first: { human_review: { title: Fit to print? } }
  second: { needs: [first], human_review: { title: Fit to send? } }
`;
const writes = (path) => call("write_file", { path, content: "Revenue rose." });
const cardOn = (page, text) => page.locator(".card", { hasText: text });
const approveOn = (page, text) => button(cardOn(page, text), "Approve");
const offer = (summary) =>
  call("offer_choices", { summary, choices: [{ text: "Go ahead", recommended: true }, { text: "Wait" }] });

/** Gives each agent a task that waits for a person, in this order. */
async function waiting(desk, replies) {
  const tasks = [];
  for (const [name, reply] of Object.entries(replies)) {
    await desk.agent(name, [reply], ASKS_TO_WRITE);
    const { id } = await desk.give(`agents/${name}`, `The ${name} is done`, { on_failure: "ask" });
    tasks.push(await desk.api("GET", `/v1/tasks/${id}?wait=60s&until=waiting,needs_call`));
  }
  return tasks;
}
const twoCards = (desk) => waiting(desk, { first: writes("one.md"), second: writes("two.md") });

deskTest("a double click in the inbox approves one card, and a later click the next", async (desk, page) => {
  const [, second] = await twoCards(desk);
  await desk.open("inbox");
  const hand = await handOn(page, approveOn(page, "one.md"));
  await hand.click();
  await hand.isOver(approveOn(page, "two.md"));
  await hand.isRefused(() => hand.click(2));
  await hand.wait(1000);
  assert.deepEqual(await hand.writesOf(() => hand.click()), [`/v1/tasks/${second.id}/cards`]);
  await noteOf(page).waitFor({ state: "detached" });
});

deskTest("a double click on a workflow neither runs it nor passes its next review", async (desk, page) => {
  const { hash } = await desk.api("POST", "workflows", { source: REVIEWS });
  await desk.open(`plans/workflows/${hash}`);
  const hand = await handOn(page, button(page, "Approve"));
  await hand.click();
  await button(page, "Run").waitFor();
  await hand.moveTo(button(page, "Run"));
  await hand.isRefused(() => hand.click(2));
  await hand.wait(1000);
  await hand.click();

  await hand.moveTo(approveOn(page, "Fit to print?"));
  await hand.wait(1000);
  await hand.click();
  await hand.isOver(approveOn(page, "Fit to send?"));
  await hand.isRefused(() => hand.click(2));
});

deskTest("a double click on a plan's Approve does not run it", async (desk, page) => {
  await desk.agent("analyst");
  const { id } = await desk.api("POST", "agents/analyst/plans", PLAN);
  await desk.open(`plans/agents/analyst/${id}`);
  const hand = await handOn(page, button(page, "Approve"));
  await hand.click();
  await hand.isOver(button(page, "Run as Goal"));
  await hand.isRefused(() => hand.click(2));
});

deskTest("a click just after a colleague answers does not approve the next card", async (desk, page) => {
  await twoCards(desk);
  await desk.open("inbox");
  const colleague = await desk.colleague("inbox");
  const hand = await handOn(page, approveOn(page, "one.md"));
  await press(cardOn(colleague, "one.md"), "Deny");
  await hand.isOver(approveOn(page, "two.md"));
  await hand.wait(900);
  await hand.isRefused();
});

deskTest("a click just after a colleague chooses does not choose for the next task", async (desk, page) => {
  await waiting(desk, { first: offer("No filing."), second: offer("No prices.") });
  await desk.open("inbox");
  const colleague = await desk.colleague("inbox");
  const hand = await handOn(page, button(cardOn(page, "No filing."), "B Wait"));
  await press(cardOn(colleague, "No filing."), "B Wait");
  await hand.isOver(button(cardOn(page, "No prices."), "B Wait"));
  await hand.isRefused();
});

deskTest("a Deny that comes after a colleague's approval says so, though its card has gone", async (desk, page) => {
  await waiting(desk, { first: writes("one.md") });
  await desk.open("inbox");
  const colleague = await desk.colleague("inbox");
  const approveFirst = async (route) => {
    await press(colleague, "Approve");
    await sees(page, "Nothing is waiting for you.");
    await route.continue();
  };
  await page.route("**/cards", approveFirst, { times: 1 });
  const answer = page.waitForResponse(/cards$/);
  await press(page, "Deny");
  await sees(noteOf(page), (await (await answer).json()).detail);
});

deskTest("Approve all does not take in a card that has just arrived", async (desk, page) => {
  const late = held(writes("c.md"));
  const scripts = { a: [writes("a.md"), late], b: [writes("b.md")], c: [writes("d.md")] };
  const members = Object.keys(scripts);
  await desk.agent("lead", [call("assign", { assignments: members.map((member) => ({ member, brief: "Write." })) })]);
  for (const name of members) await desk.agent(name, scripts[name], ASKS_TO_WRITE);
  await desk.api("PUT", "channels/research", { lead: "lead", members });
  const { id } = await desk.give("channels/research", "The fall is explained");
  // On the task's own page the bar grows downward, so the button stays where it is.
  await desk.open(`tasks/${id}`);
  await sees(page, "3 cards");
  await press(cardOn(await desk.colleague("inbox"), "a.md"), "Approve");
  await sees(page, "2 cards");
  const hand = await handOn(page, button(page, "Approve all"));
  late.release();
  await sees(page, "3 cards");
  await hand.isOver(button(page, "Approve all"));
  await hand.isRefused();
});

deskTest("a click meant for Pause does not undo a colleague's pause, however long it is held", async (desk, page) => {
  const [{ id }] = await waiting(desk, { first: writes("one.md") });
  await desk.open(`tasks/${id}`);
  const colleague = await desk.colleague(`tasks/${id}`);
  const hand = await handOn(page, button(page, "Pause"));
  await press(colleague, "Pause");
  await hand.isOver(button(page, "Resume"));
  await hand.isRefused();
  await hand.wait(600);
  await hand.isRefused(async () => {
    await page.mouse.down();
    await hand.wait(5000);
    await page.mouse.up();
  });
});

deskTest("a click meant for Pause does not add to a budget that has just run out", async (desk, page) => {
  const step = held(call("list_files", {}));
  await desk.agent("analyst", [step, say("That is all.")]);
  const { id } = await desk.give("agents/analyst", "A note exists", { budget: 500 });
  await desk.open(`tasks/${id}`);
  const hand = await handOn(page, button(page, "Pause"));
  await desk.api("PATCH", `/v1/tasks/${id}`, { budget: 1 });
  step.release();
  await hand.isOver(barOf(page).getByRole("button", { name: /^Add / }));
  await hand.isRefused();
});

deskTest("Enter does not resume a task that a colleague has just paused", async (desk, page) => {
  await waiting(desk, { first: writes("one.md") });
  await desk.open("agents/first");
  const colleague = await desk.colleague("agents/first");
  await field(page, "Add a note for its next step…").fill("Use the 10-Q");
  const hand = await handOn(page, button(page, "Send"));
  await press(colleague, "Pause");
  await seesBar(page, "Paused", PAUSED);
  await hand.isRefused(() => page.keyboard.press("Enter"));
  assert.equal(await field(page, "Tell it what to do next…").inputValue(), "Use the 10-Q");
});

deskTest("a row that a colleague's change has shifted is not run", async (desk, page) => {
  await desk.agent("analyst");
  const definition = { agent: "analyst", goal: "Brief us", schedule: { every: "24h" } };
  for (const name of ["dawn", "dusk"]) await desk.api("PUT", `automations/${name}`, definition);
  await desk.open("automations");
  const colleague = await desk.colleague("automations/dawn");
  const runOf = (name) => button(page.getByRole("row", { name }), "Run now");
  const hand = await handOn(page, runOf("dawn"));
  await press(colleague, "Remove");
  await submitDialog(colleague, {}, "Remove");
  await hand.isOver(runOf("dusk"));
  await hand.isRefused();
});

deskTest("a double click, or a held or repeated Enter, acts once", async (desk, page) => {
  await desk.agent("analyst");
  await desk.api("PUT", "automations/dawn", { agent: "analyst", goal: "Brief us", schedule: { every: "24h" } });
  await desk.open("automations");
  const hand = await handOn(page, button(page, "Run now"));
  const runs = async (gesture) => {
    await hand.wait(2000);
    await Promise.all([page.waitForResponse(/dawn\/run/), gesture()]);
    await page.locator("[aria-busy=true]").waitFor({ state: "detached" });
  };
  await runs(() => hand.click());
  await hand.wait(800);
  await hand.isRefused(() => hand.click(2), "counts once");

  await runs(() => page.keyboard.down("Enter"));
  await hand.wait(2000);
  assert.deepEqual(await hand.writesOf(() => page.keyboard.down("Enter")), []);
  await page.keyboard.up("Enter");

  await runs(() => page.keyboard.press("Enter"));
  for (let taps = 0; taps < 4; taps++) {
    await hand.wait(300);
    await hand.isRefused(() => page.keyboard.press("Enter"), "counts once");
  }
});

deskTest("a question is not answered as it opens, and no click falls through it as it closes", async (desk, page) => {
  await waiting(desk, { first: writes("one.md") });
  await desk.open("agents/first");
  const hand = await handOn(page, button(page, "Stop"));
  await hand.click();
  await hand.moveTo(button(dialogOf(page), "Stop"));
  await hand.isRefused();
  await hand.wait(500);
  await hand.moveTo(button(dialogOf(page), "Cancel"));
  await hand.click();
  await dialogOf(page).waitFor({ state: "detached" });
  await hand.moveTo(button(page, "Approve"));
  await hand.isRefused();
});

deskTest("a question stays about the revision that it was asked of", async (desk, page) => {
  await desk.agent("analyst");
  const { id } = await desk.api("POST", "agents/analyst/plans", PLAN);
  const address = `agents/analyst/plans/${id}`;
  await desk.open(`plans/agents/analyst/${id}`);
  const hand = await handOn(page, button(page, "Approve"));
  const revise = async (revision, markdown) => {
    await desk.api("PATCH", address, { revision, markdown });
    await sees(page, markdown);
  };
  await revise(1, "Check each week.");
  await hand.isRefused();

  await hand.wait(1000);
  await press(page, "Discard");
  await revise(2, "Check each day.");
  await hand.wait(1000);
  await Promise.all([page.waitForResponse(/discard/), press(dialogOf(page), "Discard")]);
  assert.equal((await desk.api("GET", address)).status, "draft");
});

deskTest("a control that stayed put acts at once, whatever else changes or is scrolled", async (desk, page) => {
  const late = held(writes("two.md"));
  const [first] = await waiting(desk, { first: writes("one.md") });
  await desk.agent("second", [late, finish("Done.")], ASKS_TO_WRITE);
  const second = await desk.give("agents/second", "The second is done");
  await page.setViewportSize({ width: 1280, height: 400 });
  await desk.open("inbox");
  const hand = await handOn(page, approveOn(page, "one.md"));
  late.release();
  await approveOn(page, "two.md").waitFor();
  await hand.wait(1000);
  await page.mouse.wheel(0, 1000);
  await page.waitForFunction(() => {
    const { scrollTop, clientHeight, scrollHeight } = document.querySelector("main");
    return scrollTop > 0 && scrollTop + clientHeight >= scrollHeight - 1;
  });
  await hand.moveTo(approveOn(page, "two.md"));
  assert.deepEqual(await hand.writesOf(() => hand.click()), [`/v1/tasks/${second.id}/cards`]);

  await desk.go(`tasks/${first.id}`);
  await hand.moveTo(button(barOf(page), "Pause"));
  await sees(page, "owner gave it");
  await hand.wait(1000);
  await desk.api("POST", "agents/first/messages", { text: "Use the 10-Q" });
  await sees(page, "Use the 10-Q");
  assert.deepEqual(await hand.writesOf(() => hand.click()), [`/v1/tasks/${first.id}/pause`]);
});
