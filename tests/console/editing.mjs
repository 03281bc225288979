// Two people who edit at once, writes that are sent twice, and text that must not be lost.

import assert from "node:assert/strict";
import { barOf, button, dialogOf, field, noteOf, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish, held, say } from "./harness/model.mjs";
import { PLAN } from "./harness/samples.mjs";
import { eventually } from "./harness/server.mjs";

const GOAL = "What does done look like?";
const TYPED = `
version: 1
name: typed
inputs:
  days: { type: integer, required: true, description: How far back. }
  brief: { type: boolean, default: false }
steps:
  draft: { agent: analyst, prompt: "Cover \${{ inputs.days }} days." }
  check:
    needs: [draft]
    human_review: { title: Fit to send?, feedback_target: { task: "\${{ steps.draft.task_id }}" } }
`;
const DOUBTS = ["gaps", "assumptions", "complexity", "risk", "ambiguity", "irreversible"];
const NO_DOUBTS = Object.fromEntries(DOUBTS.map((doubt) => [doubt, false]));
const asks = (message) => call("notify_user", { message, blocking: true, confidence: 0.9, doubts: NO_DOUBTS });

deskTest("two admins edit one agent: each change is kept, and a clash is shown", async (desk, page) => {
  await desk.agent("analyst", [], { spend_cap: 50 });
  await desk.open("settings/agents");
  const colleague = await desk.colleague("settings/agents", "admin");
  const edit = async (who, tool, policy) => {
    await press(who, "Edit analyst");
    await who.getByText("Which tools it may use").click();
    await field(who, tool).selectOption(policy);
  };
  await edit(page, "read_file", "ask");
  await edit(colleague, "write_file", "deny");
  await submitDialog(colleague, { "Spend cap": "5", Description: "Theirs" }, "Save");
  await field(page, "Description").fill("Mine");
  await press(page, "Save");
  await sees(dialogOf(page), "Someone else changed this");
  await sees(dialogOf(page), "Theirs");
  assert.equal((await desk.api("GET", "agents/analyst")).description, "Theirs");
  await submitDialog(page, {}, "Save");
  const { description, spend_cap, tools } = await desk.api("GET", "agents/analyst");
  assert.deepEqual([description, spend_cap, tools], ["Mine", 5, { read_file: "ask", write_file: "deny" }]);
});

deskTest("the agent form shows a wildcard's policy and the HTTP rules", async (desk, page) => {
  const tool = { name: "crm__lookup", default_policy: "ask", read_only: false };
  await page.route("**/v1/tools?*", (route) => route.fulfill({ json: { items: [tool] } }));
  await desk.agent("analyst", [], { tools: { "crm__*": "allow" }, http: [{ host: "example.com", methods: ["GET"] }] });
  await desk.open("settings/agents");
  await press(page, "Edit analyst");
  await page.getByText("1 setting, 1 HTTP rule").click();
  assert.equal(await field(page, "crm__lookup").locator(":checked").textContent(), "As crm__* (Allow)");
  await page.unroute("**/v1/tools?*");
  assert.equal(await field(page, "Host").inputValue(), "example.com");
  await submitDialog(page, { Methods: "GET, POST" }, "Save");
  assert.deepEqual((await desk.api("GET", "agents/analyst")).http, [{ host: "example.com", methods: ["GET", "POST"] }]);
});

deskTest("editing a goal keeps a budget that was cut, and the dialog outlasts its task", async (desk, page) => {
  const last = held(finish("Done."));
  await desk.agent("analyst", [last, finish("Done.")]);
  const { id } = await desk.give("agents/analyst", "A note exists", { budget: 900 });
  await desk.open("agents/analyst");
  await press(page, "Edit");
  await desk.api("PATCH", `/v1/tasks/${id}`, { budget: 800 });
  await submitDialog(page, { [GOAL]: "A short note exists" }, "Save changes");
  const { goal, credits } = await desk.api("GET", `/v1/tasks/${id}`);
  assert.deepEqual([goal, credits.budget], ["A short note exists", 800]);

  await press(page, "Edit");
  await field(page, GOAL).fill("A long thought");
  last.release();
  await sees(page, "Task done");
  await page.keyboard.press("Escape");
  await sees(noteOf(page), "Escape again");
  assert.equal(await field(page, GOAL).inputValue(), "A long thought");
  await page.keyboard.press("Escape");
  await dialogOf(page).waitFor({ state: "detached" });
});

deskTest("a draft outlasts a reload, and is posted once though its answer was lost", async (desk, page) => {
  await desk.agent("analyst", [say("Hello.")]);
  await desk.open("agents/analyst");
  await field(page, "Message analyst…").fill("Good morning");
  await desk.go("inbox");
  await page.reload();
  await desk.go("agents/analyst");
  await page.route("**/messages", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await press(page, "Send");
  await sees(page, "The server cannot be reached.");
  await press(page, "Send");
  await eventually("an empty field", async () => (await field(page, "Message analyst…").inputValue()) === "");
  const { items } = await desk.api("GET", "agents/analyst/messages");
  assert.equal(items.filter(({ text }) => text === "Good morning").length, 1);
});

deskTest("words on a card reach the model with Run once and with Approve", async (desk, page) => {
  const replies = [call("save_plan", PLAN), call("write_file", { path: "a.md", content: "A" })];
  const { heard } = await desk.agent("analyst", replies, { tools: { write_file: "ask" } });
  await desk.api("POST", "agents/analyst/plan-turns", { prompt: "An audit" });
  await desk.open("agents/analyst");
  await field(page, "Feedback, for the revision or the run").fill("Skip March");
  await press(page, "Run once");
  assert.match(await eventually("the run", () => heard[1]), /Skip March/);
  await field(page, "Reason or feedback (optional)").fill("Then stop there");
  await press(page, "Approve");
  assert.match(await eventually("the next call", () => heard[2]), /Then stop there/);
  assert.equal(await dialogOf(page).count(), 0);
});

deskTest("a question is answered by keyboard, and words for a card that has closed come back", async (desk, page) => {
  const { heard } = await desk.agent("analyst", [asks("Which year?"), asks("Which currency?")], {
    tools: { notify_user: "allow" },
  });
  await desk.give("agents/analyst", "A note exists");
  await desk.open("agents/analyst");
  await sees(barOf(page), "Which year?");
  assert.deepEqual(await page.locator(".card button").allTextContents(), ["Answer"]);
  await press(page, "Answer");
  await sees(page, "Write your answer first.");
  await field(page, "Your answer").pressSequentially("2025");
  await button(page, "Answer").click({ trial: true });
  await field(page, "Your answer").press("Enter");
  await sees(barOf(page), "Which currency?");
  assert.match(heard[1], /2025/);
  assert.ok(await barOf(page).evaluate((bar) => bar.contains(document.activeElement)), "The focus left the bar");

  await field(page, "Your answer").fill("Euros, at the closing rate");
  const colleague = await desk.colleague("inbox");
  await field(colleague, "Your answer").fill("Francs");
  await press(colleague, "Answer");
  await sees(dialogOf(page), "Euros, at the closing rate");
});

deskTest("a workflow has typed inputs, needs feedback for changes, and runs again", async (desk, page) => {
  await desk.agent("analyst", [finish("A draft.")]);
  await desk.open("plans");
  await press(page, "New workflow");
  await field(page, "Workflow file").fill(TYPED);
  await field(page, "brief").selectOption("Yes");
  assert.equal(await field(page, "days").getAttribute("type"), "number");
  await submitDialog(page, { days: "30" }, "Make the plan");
  for (const name of ["Approve", "Run", "Request changes"]) await press(page, name);
  await sees(page, "Say what should change first.");
  await press(page.getByRole("article"), "Approve");
  await press(page, "Run again");
  await sees(page, /^Planned$/);
  const [again, first] = (await desk.api("GET", "workflows")).items;
  assert.deepEqual((await desk.api("GET", `workflows/${again.hash}`)).inputs, { brief: true, days: 30 });
  assert.equal(first.status, "succeeded");
});

deskTest("a plan, a cap and a member's page follow what others change", async (desk, page) => {
  await desk.agent("analyst");
  const { id } = await desk.api("POST", "agents/analyst/plans", PLAN);
  const revise = (revision, markdown) => desk.api("PATCH", `agents/analyst/plans/${id}`, { revision, markdown });
  await revise(1, "Check each week.");
  await desk.open(`plans/agents/analyst/${id}`);
  await field(page, "Revision").selectOption("1");
  await sees(page, "An earlier revision");
  await field(page, "Revision").selectOption("2");
  await revise(2, "Check each day.");
  await sees(page, "Check each day.");

  await desk.go("settings/caps");
  const panel = page.locator("section", { hasText: "in this project" });
  await sees(panel, "There is no cap.");
  await desk.api("PATCH", desk.path, { monthly_cap: 700 });
  await sees(panel, "of 700 credits");
  assert.equal(await field(panel, "Cap").inputValue(), "700");

  const colleague = await desk.colleague("agents/analyst");
  await sees(colleague, "Nothing has been said yet.");
  await desk.api("DELETE", "members/colleague");
  await sees(colleague, `colleague is not in the project ${desk.name}`);
});

deskTest("a used sign-in link shows a page, and the owner is warned of their last token", async (desk, page) => {
  const { url } = await desk.api("POST", "/v1/sign-in-links", {});
  await fetch(url, { redirect: "manual" });
  await page.goto(url);
  await sees(page.getByRole("alert"), "That sign-in link has been used");
  await desk.open("settings/tokens");
  await press(page.getByRole("row", { name: "DESKHAND_OWNER_TOKEN" }), "Revoke");
  await sees(dialogOf(page), "Revoke your last way in?");
  await sees(dialogOf(page), "That signs you out.");
});
