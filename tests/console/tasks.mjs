// Giving and steering tasks.

import assert from "node:assert/strict";
import { barOf, button, dialogOf, field, press, sees, seesBar, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, fail, finish, held, say } from "./harness/model.mjs";
import { eventually } from "./harness/server.mjs";

const GOAL = "What does done look like?";
const LIVE = ["Edit", "Pause", "Stop"];
const ASKS_TO_WRITE = { tools: { write_file: "ask" } };
const waitOf = async (desk, id) => (await desk.api("GET", `/v1/tasks/${id}`)).waits_for;
const writes = (path) => call("write_file", { path, content: "Revenue rose." });

deskTest("a task is given, edited, paused, continued with words and stopped", async (desk, page) => {
  const first = held(say("Reading the filing."));
  const { heard } = await desk.agent("analyst", [first]);
  await desk.open("agents/analyst");
  await press(page, "Give the agent a task");
  await field(page, GOAL).fill("Résumé 📈");
  await sees(page, "8 of 4,000 characters");
  await field(page, "Budget").fill("500");
  await sees(dialogOf(page), "500 credits ($5.00)");
  await submitDialog(page, {}, "Start task");
  await seesBar(page, "Working on the task", LIVE);
  await sees(page.getByRole("log"), "Reading the filing.");

  await press(page, "Edit");
  await field(page, GOAL).fill("The note covers margins");
  const preview = dialogOf(page).getByRole("status").getByText("The note covers margins");
  const sentence = await preview.textContent();
  await submitDialog(page, {}, "Save changes");
  await sees(barOf(page), "The note covers margins");

  await press(page, "Pause");
  await sees(page, "It pauses when the step in flight ends.");
  first.release();
  await seesBar(page, "Paused", ["Edit", "Resume", "Stop"]);
  await sees(barOf(page), "2 of 500 credits ($0.02 of $5.00)");
  await field(page, "Tell it what to do next…").fill("Use the 10-Q");
  await press(page, "Send and continue");
  await seesBar(page, "Working on the task", LIVE);
  const request = await eventually("the next call", () => heard[1]);
  assert.ok(request.includes(JSON.stringify(sentence).slice(1, -1)) && request.includes("Use the 10-Q"), request);

  await press(page, "Stop");
  await sees(dialogOf(page), "Stop this task?");
  await submitDialog(page, {}, "Stop");
  await sees(dialogOf(page), "Final spend");
  await barOf(page).waitFor({ state: "detached" });
  assert.equal((await desk.api("GET", "tasks")).items[0].state, "stopped");
});

deskTest("Resume is offered as soon as Pause is pressed, and the timeline has each press", async (desk, page) => {
  const step = held(call("list_files", {}));
  await desk.agent("analyst", [step]);
  const { id } = await desk.give("agents/analyst", "A note exists");
  await desk.open(`tasks/${id}`);
  await sees(barOf(page), (await eventually("a wait", () => waitOf(desk, id))).text);
  await press(page, "Pause");
  await sees(barOf(page), "It pauses when the step in flight ends.");
  await button(page, "Resume").waitFor();
  step.release();
  await seesBar(page, "Paused", ["Edit", "Resume", "Stop"]);
  await press(page, "Resume");
  for (const entry of ["Pause pressed by owner", /^Paused/, "Resumed by owner"])
    await sees(page.locator(".aside"), entry);
});

deskTest("the bar says what it waits for and when it tries next, and why it paused itself", async (desk, page) => {
  await desk.agent("analyst", [fail(429, { message: "Slow down." }, { "retry-after": "50" })]);
  await desk.agent("scout", Array(3).fill(fail(401, { message: "The key is wrong." })));
  await desk.open("agents/analyst");
  const { id } = await desk.give("agents/analyst", "A note exists");
  const { text, until } = await eventually("a retry", async () => {
    const wait = await waitOf(desk, id);
    return wait?.until && wait;
  });
  await sees(barOf(page), text);
  await sees(barOf(page), /Next try at .*\d\d:\d\d:\d\d/);
  assert.equal(await barOf(page).locator("time").getAttribute("datetime"), until);

  const other = await desk.give("agents/scout", "Margins are known");
  const { pause_detail } = await desk.api("GET", `/v1/tasks/${other.id}?wait=60s&until=paused`);
  await desk.go("operations");
  await page.getByRole("link", { name: "The model failed" }).click();
  await page.getByRole("link", { name: "Margins are known" }).click();
  await sees(barOf(page), pause_detail);
});

deskTest("a sign-off card opens the version that it pins, and goes when the file changes", async (desk, page) => {
  const requirement = { dimension: "content", requirement: "A note", done_when: "It exists", status: "satisfied" };
  const verify = (status) => call("update_todos", { todos: [{ content: "Check it", phase: "Verify", status }] });
  await desk.agent("analyst", [
    call("set_requirements", { requirements: [requirement] }),
    writes("note.md"),
    ...["in_progress", "completed"].map(verify),
    call("request_sign_off", { summary: "The note is ready.", paths: ["chart.png"] }),
  ]);
  const { id } = await desk.give("agents/analyst", "A note exists", { mode: "complex" });
  await desk.open(`tasks/${id}`);
  await sees(barOf(page), "A change to one withdraws this card.");
  await sees(page.locator(".card li", { hasText: "chart.png" }), "Missing");
  await desk.api("PUT", "files/note.md", "Revenue fell.");
  await button(page, "Approve").waitFor({ state: "detached" });

  const { items } = await desk.api("GET", `/v1/tasks/${id}/timeline`);
  await page.getByRole("slider").fill(String(items.findIndex((entry) => entry.kind === "card")));
  await press(page.locator(".card"), "note.md");
  for (const text of ["Download version 1", "Revenue rose."]) await sees(dialogOf(page), text);
});

deskTest("a card is denied with a reason in the session, and the next approved in the inbox", async (desk, page) => {
  const replies = [writes("draft.md"), writes("notes/final.md"), finish("The note is written.")];
  const { heard } = await desk.agent("analyst", replies, ASKS_TO_WRITE);
  await desk.give("agents/analyst", "A note exists");
  await desk.open("agents/analyst");
  await seesBar(page, "Waiting for you", LIVE);
  await sees(barOf(page), "2 credits ($0.02), no budget");
  await field(page, "Reason or feedback (optional)").fill("Put it under notes");
  await press(page, "Deny");
  await sees(barOf(page), "notes/final.md");
  assert.match(heard[1], /Put it under notes/);

  await page.getByRole("link", { name: "Inbox" }).click();
  await page.getByRole("heading", { name: "Inbox" }).waitFor();
  await press(page, "Approve");
  await sees(page, "Nothing is waiting for you.");
  await desk.go("agents/analyst");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  const files = (await desk.api("GET", "files")).items.map((file) => file.path);
  assert.deepEqual(files, ["notes/final.md"]);
});

deskTest("a choice resumes the task, and the history shows the bar as it was", async (desk, page) => {
  const choices = [{ text: "Use the estimate", recommended: true }, { text: "Wait for the filing" }];
  const replies = [call("offer_choices", { summary: "No filing yet.", choices }), finish("Waited.")];
  const { heard } = await desk.agent("analyst", replies);
  const { id } = await desk.give("agents/analyst", "Margins are known", { on_failure: "ask" });
  await desk.open("agents/analyst");
  await seesBar(page, "Needs your call", ["Summary", "Clear"]);
  await button(page, "A Use the estimate Recommended").waitFor();
  await press(page, "B Wait for the filing");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  assert.match(JSON.parse(heard[1]).at(-1).content, /Wait for the filing/);

  await desk.go(`tasks/${id}`);
  await sees(page, "owner gave it");
  await sees(page, "No filing yet.");
  await page.getByRole("slider").press("Home");
  await seesBar(page, "Working on the task", []);
});

deskTest("a used budget is added to", async (desk, page) => {
  await desk.agent("analyst", [finish("Done within the new budget.")]);
  const { id } = await desk.give("agents/analyst", "A note exists", { budget: 1 });
  await desk.open("agents/analyst");
  const { add, needed } = (await desk.api("GET", `/v1/tasks/${id}?wait=60s`)).credits;
  const label = `Add ${add} more ($${(add / 100).toFixed(2)})`;
  await seesBar(page, "Budget used", ["Summary", label, "Clear"]);
  await sees(barOf(page), `The next step needs another ${needed} credits`);
  await press(page, label);
  await sees(barOf(page), `of ${1 + add} credits`);
  assert.equal((await desk.api("GET", `/v1/tasks/${id}`)).credits.budget, 1 + add);
});

deskTest("a team's cards are approved all at once, and its rounds are shown", async (desk, page) => {
  const members = ["prices", "news"];
  await desk.agent("lead", [
    call("assign", { assignments: members.map((member) => ({ member, brief: `Cover the ${member}.` })) }),
    call("review", { verdicts: members.map((member) => ({ member, verdict: "accept" })) }),
    finish("Both reports are in."),
  ]);
  for (const name of members) await desk.agent(name, [writes(`${name}.md`), finish(`${name} done`)], ASKS_TO_WRITE);
  await desk.api("PUT", "channels/research", { lead: "lead", members });
  await desk.give("channels/research", "The fall is explained");
  await desk.open("channels/research");
  await press(page, "Approve all");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  const rail = page.getByRole("complementary");
  assert.equal(await rail.getByText("Accepted").count(), 2);
  for (const text of ["Round 1", "Spend by member", "prices.md", "news.md"]) await sees(rail, text);
  await press(rail, "news.md");
  await sees(dialogOf(page), "Revenue rose.");
});

deskTest("a chat is held by keyboard, keeps its tool calls, and can be interrupted", async (desk, page) => {
  await desk.agent("analyst", [call("list_files", {}), say("There are **no** files.")]);
  await desk.open("agents/analyst");
  // A trial waits until the button has settled, and presses nothing.
  await button(page, "Give the agent a task").click({ trial: true });
  await button(page, "Give the agent a task").press("Enter");
  await dialogOf(page).waitFor();
  await page.keyboard.press("Escape");
  await dialogOf(page).waitFor({ state: "hidden" });
  await page.keyboard.press("Tab");
  await page.keyboard.type("Which files are there?\n");
  await sees(page, "There are no files.");
  await page.reload();
  await sees(page.getByRole("log"), "list_files");

  await field(page, "Message analyst…").fill("And now?");
  await press(page, "Send");
  await sees(page.getByRole("log").locator(".wait"), "model");
  await press(page, "Interrupt");
  await page.getByText("Replying…").waitFor({ state: "detached" });
});

deskTest("a page that stays open through a restart misses nothing and shows nothing twice", async (desk, page) => {
  const cutOff = held(say("Half a thou"));
  await desk.agent("analyst", [call("list_files", {}, "Before."), cutOff, call("list_files", {}, "Meanwhile.")]);
  await desk.open("agents/analyst");
  await sees(page, "Nothing has been said yet.");
  const { id } = await desk.give("agents/analyst", "Outlive a restart");
  await sees(page.locator(".said:not(.writing)"), "Before.");
  await sees(page.locator(".said.writing"), "Half a thou");
  await desk.server.kill();
  await sees(page, "Reconnecting…");
  await sees(page, "Before.");

  // On another port, the server does work that the page cannot hear of.
  await desk.server.start({ elsewhere: true });
  await eventually("the next step", async () => {
    const { items } = await desk.api("GET", `/v1/tasks/${id}/timeline`);
    return items.filter((entry) => entry.kind === "tool_call" && entry.status).length === 2;
  });
  await desk.server.kill();
  await desk.server.start();
  await page.getByText("Reconnecting…").waitFor({ state: "detached" });
  await desk.api("POST", "agents/analyst/messages", { text: "After." });
  await sees(page, "After.");
  await page.locator(".tool").nth(1).waitFor();
  const shown = await page.getByRole("log").locator(".said > :is(.typed, .prose), .tool code").allTextContents();
  assert.deepEqual(shown, ["Outlive a restart", "Before.", "list_files", "Meanwhile.", "list_files", "After."]);
});

deskTest("a call after a wait takes a new connection, which cannot close under it", async (desk, page) => {
  const busy = fail(503, { message: "Overloaded" }, { "retry-after": "3" });
  const script = await desk.agent("analyst", [busy, finish("Done.")]);
  await desk.open("agents/analyst");
  const { id } = await desk.give("agents/analyst", "The fall is explained");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  assert.equal(script.sockets.size, 2);
  assert.equal((await desk.api("GET", `/v1/tasks/${id}`)).credits.spent, 2);
});
