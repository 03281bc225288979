// An automation's health, its charts and rehearsals, why it did not fire, and editing it beside a colleague.

import assert from "node:assert/strict";
import { dialogOf, field, noteOf, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { finish } from "./harness/model.mjs";
import { fallOf } from "./harness/samples.mjs";

const GOAL = "What does done look like?";
const ON_FALL = { source: "price_move", watchlist: "tools", condition: { percent: 5, direction: "down" } };

deskTest("a watchlist comes from a file, and its automation says what it lacks", async (desk, page) => {
  await desk.agent("analyst");
  await desk.open("settings/watchlists");
  await press(page, "New watchlist");
  const buffer = Buffer.from("Account;Symbol;Quantity\r\nX1;NASDAQ:AWL;10\r\nX1;SPAXX**;5\r\n");
  await page.locator("input[type=file]").setInputFiles({ name: "holdings.csv", mimeType: "text/csv", buffer });
  await sees(dialogOf(page), "SPAXX");
  await submitDialog(page, { Name: "tools" }, "Save");
  await desk.api("PUT", "automations/dip", { agent: "analyst", goal: "Look", trigger: ON_FALL });
  const colleague = await desk.colleague("automations");
  await sees(colleague, "On, but may stay quiet");
  await sees(colleague, "No price has come for AWL.");

  await press(page, "Remove tools");
  await sees(dialogOf(page), "The automation dip");
  await submitDialog(page, {}, "Remove");
  await sees(colleague, "On, but cannot fire");
});

deskTest("a watchlist's automation has charts, a dated rehearsal and an answer for one ticker", async (desk, page) => {
  await desk.agent("analyst", [finish("Done."), finish("Done.")]);
  await desk.api("PUT", "watchlists/tools", { tickers: ["FILE", "RASP"] });
  const definition = { agent: "analyst", goal: "Look", budget: 100, trigger: ON_FALL };
  await desk.api("PUT", "automations/dip", definition);
  const days = ["03", "04", "05", "06", "07", "10", "11"].flatMap((day) => fallOf("FILE", `2025-02-${day}`));
  await desk.api("POST", "/v1/market/events?mode=history", days);
  await desk.open("automations/dip");
  await sees(page, "Watchlist tools down 5 % today");
  await field(page, "Chart of").selectOption("RASP");
  await desk.api("POST", "/v1/market/events?mode=replay", fallOf("RASP", "2025-02-12"));
  await page.getByRole("figure", { name: "Price of RASP, with firings" }).waitFor();

  await field(page, "To").fill("2025-02-10");
  await press(page, "Rehearse");
  await sees(page, "at most 600 credits");
  assert.equal(await page.getByRole("list", { name: "Firings" }).getByRole("listitem").count(), 6);
  await sees(page, "It takes the agent to be free each time.");
  await desk.api("PUT", "automations/dip", { ...definition, budget: 50 });
  await page.getByText("at most 600 credits").waitFor({ state: "detached" });

  await field(page, "On the day").fill("2025-02-03");
  await field(page, "At, in your time").fill(new Date("2025-02-03T17:00:00Z").toTimeString().slice(0, 5));
  await field(page, "Ticker").fill("file");
  await press(page, "Explain");
  await sees(page, /^FILE.*imported as history/);
  await press(page, "Run now");
  await sees(noteOf(page), "Its task has started.");
});

deskTest("editing a goal keeps a colleague's switch and the schedule's time", async (desk, page) => {
  await desk.agent("analyst");
  const schedule = { at: "2099-01-05T09:30:45Z" };
  await desk.api("PUT", "automations/brief", { agent: "analyst", goal: "Brief us", budget: 90, schedule });
  await desk.open("automations/brief");
  await press(page, "Edit");
  await press(await desk.colleague("automations/brief"), "Turn off");
  await sees(page, /^Off$/);
  await submitDialog(page, { [GOAL]: "Brief us briefly" }, "Save");
  const saved = await desk.api("GET", "automations/brief");
  assert.deepEqual(
    [saved.goal, saved.enabled, saved.budget, saved.schedule],
    ["Brief us briefly", false, 90, schedule],
  );

  await press(page, "Edit");
  await field(page, "Repeat").selectOption("Weekdays");
  await submitDialog(page, { At: "09:30" }, "Save");
  await sees(page, "Every weekday at 09:30 (America/New_York)");
});
