// The settings: caps, notices, files, tokens and people.

import assert from "node:assert/strict";
import { dialogOf, field, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish, held } from "./harness/model.mjs";
import { eventually } from "./harness/server.mjs";

deskTest("a project's first cap is set, and a taken name is refused", async (desk, page) => {
  await desk.api("PUT", "watchlists/chips", { tickers: ["NVDA"] });
  await desk.open("settings/caps");
  const panel = page.locator("section", { hasText: "in this project" });
  await field(panel, "Cap").fill("5000");
  await press(panel, "Save");
  await sees(panel, "0 of 5,000 credits ($0.00 of $50.00) used");

  await desk.go("settings/watchlists");
  await press(page, "New watchlist");
  await field(page, "Name").fill("chips");
  await field(dialogOf(page), "Tickers").fill("AMD");
  await press(page, "Save");
  await sees(dialogOf(page), "chips is taken");
  assert.deepEqual((await desk.api("GET", "watchlists")).items[0].tickers, ["NVDA"]);
});

deskTest("a webhook is subscribed to, tested and removed", async (desk, page) => {
  await desk.open("settings/notifications");
  await press(page, "New subscription");
  await submitDialog(page, { URL: `${desk.model.url}/hook` }, "Save");
  await sees(dialogOf(page), "whsec_");
  await press(page, "Close");
  await press(page, "Test");
  await sees(page, "The test notice was sent.");
  await press(page, "Recent");
  await sees(dialogOf(page), /^Sent$/);
  await press(page, "Close");
  await press(page, "Remove");
  await submitDialog(page, {}, "Remove");
  await sees(page, "Subscribe to hear");
});

deskTest("files are uploaded into a folder, read in place and removed", async (desk, page) => {
  const upload = async (...names) => {
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Upload files")]);
    await chooser.setFiles(names.map((name) => ({ name, mimeType: "text/plain", buffer: Buffer.from(`In ${name}`) })));
  };
  await desk.open("settings/files");
  await field(page, "Into folder").fill("notes/");
  await upload("q3 #1 100%.txt", "résumé.txt");
  await press(page, "notes/q3 #1 100%.txt");
  await sees(dialogOf(page), "In q3 #1 100%.txt");
  await press(page, "Close");

  // A row that arrives above it must not change which file the open question is about.
  await press(page, "Remove notes/résumé.txt");
  await desk.api("PUT", "files/a.txt", "First");
  await sees(page, "a.txt");
  await submitDialog(page, {}, "Remove");
  const paths = (await desk.api("GET", "files")).items.map((file) => file.path);
  assert.deepEqual(paths, ["a.txt", "notes/q3 #1 100%.txt"]);
});

deskTest("a read-only token is issued, copied, used and revoked", async (desk, page) => {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await desk.open("settings/tokens");
  await field(page, "Label").fill("Dashboard");
  await field(page, "Reads only").check();
  await press(page, "Issue a token");
  await press(page, "Copy");
  await sees(dialogOf(page), "Copied");
  const headers = { authorization: `Bearer ${await page.evaluate(() => navigator.clipboard.readText())}` };
  const status = async (method) => (await fetch(desk.server.url + desk.path, { method, headers })).status;
  assert.deepEqual([await status("GET"), await status("PUT")], [200, 403]);
  await press(page, "Close");
  await press(page.getByRole("row", { name: "Dashboard" }), "Revoke");
  await submitDialog(page, {}, "Revoke");
  assert.equal(await status("GET"), 401);
});

deskTest("a token that is issued in the console ends with its session, as the page says", async (desk, page) => {
  await desk.open("settings/tokens");
  await sees(page, "A token made here ends when you sign out");
  await press(page, "Issue a token");
  const headers = { authorization: `Bearer ${await dialogOf(page).locator(".secret").textContent()}` };
  const status = async () => (await fetch(desk.server.url + desk.path, { headers })).status;
  assert.equal(await status(), 200);
  await press(page, "Close");
  await press(page, "Sign out");
  await sees(page, "Sign in to Deskhand");
  assert.equal(await status(), 401);
});

deskTest("someone is deactivated, and the owner takes over their task and their automation", async (desk, page) => {
  const step = held(call("list_files", {}));
  const { heard } = await desk.agent("analyst", [step, finish("Done.")]);
  const { token } = await desk.api("POST", "/v1/people/leaver/tokens");
  await desk.api("PUT", "members/leaver", { role: "editor" });
  const asLeaver = (method, path, body) => desk.server.api(method, `${desk.path}/${path}`, body, token);
  await asLeaver("PUT", "automations/briefing", { agent: "analyst", goal: "Brief us", schedule: { every: "24h" } });
  const { id } = await asLeaver("POST", "agents/analyst/tasks", { goal: "A note exists" });
  await eventually("a call", () => heard[0]);

  await desk.open("settings/members");
  const row = page.getByRole("region", { name: "People" }).getByRole("row", { name: "leaver" });
  await press(row, "Deactivate");
  await submitDialog(page, {}, "Deactivate");
  step.release();
  await press(row, "Hand over");
  for (const name of ["A note exists", "briefing"]) await press(dialogOf(page).getByRole("row", { name }), "Take over");
  await sees(dialogOf(page), "Nothing acts with their access.");
  const task = await desk.api("GET", `/v1/tasks/${id}?wait=30s`);
  const automation = await desk.api("GET", "automations/briefing");
  assert.deepEqual([task.state, task.runner, automation.runner], ["done", "owner", "owner"]);
});
