// Writing a note, following a figure to its source, and comparing versions and runs.

import assert from "node:assert/strict";
import { dialogOf, field, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish } from "./harness/model.mjs";
import { NOTE } from "./harness/samples.mjs";
import { ANNUAL_REPORT } from "./harness/sec.mjs";
import { OWNER_TOKEN } from "./harness/server.mjs";

const readsFilings = (desk) => desk.api("PATCH", "/v1/workspace", { sec_contact: "Desk owner@example.com" });
const follow = (scope, name) => scope.getByRole("link", { name, exact: true }).click();
const publishes = (body) => [
  call("write_file", { path: "a.md", content: `# Anvils\n${body}` }),
  call("publish", { path: "a.md" }),
  finish("Published."),
];

deskTest(
  "a note is written, previewed and published, and a figure leads to its place in the filing",
  async (desk, page) => {
    await readsFilings(desk);
    await desk.open("notes");
    await follow(page, "Write a note");
    await field(page, "Title").fill("Anvils <b>sell</b>");
    await field(page, "Text").fill("Anvils sell.\nRevenue grew 25%.");
    await sees(page.getByRole("list", { name: "Faults" }), 'Line 2: "25%" is a bare figure');
    await press(page, "Publish");
    await sees(page.getByRole("alert"), "The note was not published.");
    await page.reload();
    assert.equal(await field(page, "Text").inputValue(), "Anvils sell.\nRevenue grew 25%.");

    await field(page, "Text").fill(`${NOTE}\n\n{{ quote("${ANNUAL_REPORT}", "Coyotes may sue.") }}`);
    await sees(page, "“Coyotes may sue.”");
    await press(page, "Publish");
    await page.getByRole("heading", { name: "Anvils <b>sell</b>" }).waitFor();
    await press(page, "$1,250 million");
    await sees(dialogOf(page), "Revenue, FY2024: 1,250,000,000 USD");
    assert.match(await dialogOf(page).locator("mark").textContent(), /1,250/);
    await press(dialogOf(page), "Close");
    await press(page, "“Coyotes may sue.”");
    await sees(dialogOf(page), '<img src=x onerror="window.hacked = true">');
    assert.equal(await page.evaluate(() => window.hacked), undefined);

    await desk.go("notes");
    await field(page, "Search").fill("weather");
    await sees(page, "No note matches.");
    await field(page, "Search").fill("coyote");
    await follow(page, "Anvils <b>sell</b>");
    await page.goBack();
    assert.equal(await field(page, "Search").inputValue(), "coyote");
  },
);

deskTest("a note shows its restatement as it happens, and two people's versions do not cross", async (desk, page) => {
  const headers = { authorization: `Bearer ${OWNER_TOKEN}` };
  const upload = (sales) =>
    fetch(`${desk.server.url}${desk.path}/files/plan.csv`, { method: "PUT", headers, body: `Sales,$${sales}\n` });
  await upload(150);
  const body = 'Sales are {{ cell("plan.csv", "", "B1") }}.';
  const { id } = await desk.api("POST", "notes", { title: "The plan", body });
  await desk.open(`notes/${id}`);
  await upload(140);
  await page
    .getByRole("region", { name: "Changes" })
    .getByRole("row", { name: /\$150.*\$140/ })
    .waitFor();

  await follow(page, "New version");
  await field(page, "Text").fill(`${body} They were cut.`);
  const colleague = await desk.colleague(`notes/${id}/edit`);
  await press(colleague, "Publish");
  await sees(page, "Version 2 came out while you wrote.");
  await press(page, "Follow it with mine");
  await press(page, "Publish");
  await follow(page, "Compare versions");
  await sees(page.locator("ins"), "They were cut.");
  await field(page, "From").selectOption("1");
  await page
    .getByRole("region", { name: "Figures that differ" })
    .getByRole("row", { name: /\$150.*\$140/ })
    .waitFor();

  await press(colleague, "Withdraw");
  await submitDialog(colleague, { Reason: "The wrong plan." }, "Withdraw");
  await sees(colleague, "colleague withdrew this note: The wrong plan.");
});

deskTest("a card shows the note that it would publish, and a rerun stands beside its original", async (desk, page) => {
  await readsFilings(desk);
  const replies = [...publishes(NOTE), ...publishes('Revenue was {{ fact("ANVL","revenue","FY2023") }}.')];
  await desk.agent("analyst", replies, { tools: { publish: "ask" } });
  const { id } = await desk.give("agents/analyst", "A note is published");
  await desk.open("inbox");
  await press(page, "25.0%");
  await sees(dialogOf(page), "Revenue, FY2023");
  await press(dialogOf(page), "Close");
  await press(page, "Approve");

  await desk.go(`tasks/${id}`);
  await page.getByRole("link", { name: "Anvils", exact: true }).waitFor();
  await press(page, "Run it again");
  await submitDialog(page, { Goal: "A shorter note is published" }, "Rerun");
  await page.getByRole("row", { name: "Steps 3 steps 3 steps" }).waitFor();
  await sees(page.locator("del"), "25.0%");
  await sees(page.getByRole("region", { name: "Figures that differ" }), "$1,250 million");
  assert.equal((await desk.api("GET", "notes")).items.length, 1);
});
