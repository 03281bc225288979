// Setting up a desk, and its automations, plans and workflows.

import assert from "node:assert/strict";
import { barOf, button, dialogOf, field, press, sees, seesBar, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, fail, finish, say } from "./harness/model.mjs";
import { fallOf, PLAN, WORKFLOW } from "./harness/samples.mjs";
import { eventually, OWNER_TOKEN } from "./harness/server.mjs";

const GOAL = "What does done look like?";

deskTest("a new owner signs in with a token, and is led to a first task", async (desk, page) => {
  await desk.go("");
  await field(page, "Token").fill("not-a-token");
  await press(page, "Sign in");
  await sees(page.getByRole("alert"), "unknown, expired or revoked");
  await field(page, "Token").fill(OWNER_TOKEN);
  await press(page, "Sign in");
  await sees(page, "scripted-stand-in is configured, and has not been tried");
  desk.model.unscripted.push(fail(401, { message: "The key is wrong." }), say("OK"));
  await press(page, "Try it");
  await sees(page.getByRole("alert"), "The key is wrong.");
  assert.equal(await page.getByText("Connected").count(), 0);
  await press(page, "Try it");
  await sees(page, "Connected: scripted-stand-in");
  await press(page, "New agent");
  const { instructions } = desk.model.script([finish("Hello.")]);
  await submitDialog(page, { Name: "analyst", Instructions: instructions }, "Save");
  await press(page, "Give the agent a task");
  await submitDialog(page, { [GOAL]: "Say hello" }, "Start task");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  await press(page, "Sign out");
  await sees(page, "Sign in to Deskhand");
});

deskTest("a trigger is rehearsed on the price chart, saved, fired and capped", async (desk, page) => {
  await desk.agent("analyst", [finish("It fell on no news.")]);
  await desk.api("POST", "/v1/market/events", fallOf("SAMPLE", "2025-01-27"));
  await desk.open("automations");
  await press(page, "New automation");
  await field(page, "In").fill("SAMPLE");
  await field(page, "Budget each time").fill("40");
  await press(page, "Rehearse");
  await sees(dialogOf(page), /would have fired 1 time.*at most 40 credits \(\$0\.40\)/);
  await dialogOf(page).getByRole("figure").locator("canvas").waitFor();
  await submitDialog(page, { [GOAL]: "The fall is explained", Name: "dip" }, "Save");
  await page.getByRole("heading", { name: "Task · dip" }).waitFor();
  const { trigger } = await desk.api("GET", "automations/dip");
  assert.deepEqual([trigger.ticker, trigger.condition.percent, trigger.at_most], ["SAMPLE", "5", 3]);

  await press(page, "Run now");
  await sees(page.getByRole("region", { name: "Receipts" }), "Fired");
  await field(page, "Cap").fill("900");
  await press(page, "Save");
  await sees(page, "2 of 900 credits ($0.02 of $9.00) used");
});

deskTest("a new channel gets a schedule, whose next times show before it is saved", async (desk, page) => {
  for (const name of ["analyst", "lead"]) await desk.agent(name);
  await desk.open("agents/analyst");
  await sees(page, "Nothing has been said yet.");
  await press(page, "Add a channel");
  await field(page, "Lead").selectOption("lead");
  await field(dialogOf(page), "analyst").check();
  await submitDialog(page, { Name: "research" }, "Save");
  await page.getByRole("link", { name: "research", exact: true }).click();
  await sees(page, "Led by lead, with analyst");
  await press(page, "Give the agent a task");
  await field(page, "On a schedule").check();
  await field(page, "At").fill("07:15");
  await field(page, "On trading days only").check();
  await sees(dialogOf(page).getByRole("status"), /7:15/);
  await submitDialog(page, { [GOAL]: "A briefing is posted", Name: "briefing" }, "Save");
  await sees(page, "Every trading day at 07:15");
  const { channel, schedule } = await desk.api("GET", "automations/briefing");
  assert.equal(channel, "research");
  assert.deepEqual(schedule, { cron: "15 7 * * *", time_zone: "America/New_York", trading_days: true });
});

deskTest("a plan is asked for, approved and run", async (desk, page) => {
  await desk.agent("analyst", [call("save_plan", PLAN), finish("Audited.")]);
  await desk.open("plans");
  await press(page, "Ask for a plan");
  await submitDialog(page, { "What should it plan?": "An audit" }, "Ask");
  await button(page, "Revise in chat").waitFor();
  await sees(page.locator(".card"), "default budget, 200 credits ($2.00)");
  await desk.go("plans");
  await page.getByRole("link", { name: PLAN.title }).click();
  await press(page, "Approve");
  await sees(page, "default budget, 200 credits ($2.00)");
  await press(page, "Run as Goal");
  await seesBar(page, "Task done", ["Summary", "Continue", "Clear"]);
  await sees(barOf(page), "of 200 credits");
});

deskTest("a workflow is planned, approved, run and reviewed", async (desk, page) => {
  await desk.agent("analyst", [finish("Revenue rose."), finish("The note is written.")]);
  await desk.open("plans");
  await press(page, "New workflow");
  await submitDialog(page, { "Workflow file": WORKFLOW, ticker: "SAMPLE" }, "Make the plan");
  await press(page, "Approve");
  await press(page, "Run");
  await sees(page, "Are the SAMPLE figures right?");
  await sees(page.getByRole("region", { name: "Graph" }), "In review");
  await press(page.getByRole("article"), "Approve");
  await sees(page, "The note is written.");
  assert.equal((await desk.api("GET", "workflows")).items[0].steps_succeeded, 3);
});

deskTest("a one-off time with seconds can be saved again", async (desk, page) => {
  await desk.agent("analyst");
  await desk.api("PUT", "automations/once", {
    agent: "analyst",
    goal: "Old",
    schedule: { at: "2099-01-05T15:00:30Z" },
  });
  await desk.open("automations/once");
  await press(page, "Edit");
  await submitDialog(page, { [GOAL]: "New" }, "Save");
  assert.equal((await desk.api("GET", "automations/once")).goal, "New");
});

deskTest("a decision is recorded and superseded, and a work item is kept", async (desk, page) => {
  const { heard } = await desk.agent("analyst", [finish("Done.")]);
  await desk.open("agents/analyst");
  await page.getByRole("link", { name: "Decisions and work items" }).click();
  await press(page, "New decision");
  await submitDialog(page, { Title: "Currency", "What was decided?": "Quote in euros." }, "Save");
  await press(page, "Supersede");
  await submitDialog(page, { "What was decided?": "Quote in francs." }, "Save");
  await sees(page.getByRole("row", { name: "euros" }), "Superseded");
  await desk.give("agents/analyst", "A price is quoted");
  assert.match(await eventually("a call", () => heard[0]), /Quote in francs/);

  await press(page, "New work item");
  await submitDialog(page, { Title: "Ask for the ledger" }, "Save");
  await press(page, "Edit");
  await field(page, "Blocked").check();
  await submitDialog(page, {}, "Save");
  await sees(page.getByRole("row", { name: "ledger" }), "Blocked");
});
