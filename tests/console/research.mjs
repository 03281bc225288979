// From no set-up to a sourced figure, a filing's text and a search.

import assert from "node:assert/strict";
import { dialogOf, field, press, sees } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { fallOf } from "./harness/samples.mjs";
import { ANNUAL_REPORT } from "./harness/sec.mjs";

deskTest("research goes from a contact address to a figure, its filing and a passage", async (desk, page) => {
  await desk.api("PATCH", "/v1/workspace", { sec_contact: null });
  await desk.api("POST", "/v1/market/events", fallOf("ANVL", "2025-02-04"));
  await desk.open("research");
  await field(page, "Ticker").fill("anvl");
  await press(page, "Open");
  await sees(page, "-7.00% on the day");
  await page.getByRole("link", { name: "Give one in the settings." }).click();
  await field(page, "Contact").fill("Desk owner@example.com");
  await press(page, "Save the contact");
  await sees(page, "Every project can read filings.");

  await desk.go("research?ticker=ANVL");
  await field(page, "Formula").fill('fact("ANVL", "revenue", "FY2024") / fact("ANVL", "revenue", "FY2023") - 1');
  await page.getByRole("region", { name: "Income" }).waitFor();
  await press(page, "Calculate");
  await sees(page, "25.0%");
  await page.getByRole("region", { name: "Income" }).getByRole("button", { name: "$1.3 billion" }).click();
  await sees(dialogOf(page), "1,250,000,000 USD");
  await dialogOf(page).getByRole("link", { name: ANNUAL_REPORT }).click();
  await sees(page, "We make anvils.");
  await page.getByRole("link", { name: /^7 / }).click();
  await page.getByRole("row", { name: "Mojave $1,250" }).waitFor();

  await desk.go("research?q=coyotes");
  await page.getByRole("list", { name: "Passages" }).getByRole("link").click();
  await sees(page, 'Coyotes may sue. <img src=x onerror="window.hacked = true">');
  assert.equal(await page.evaluate(() => window.hacked), undefined);
});

deskTest("an admin saves the house style, and a colleague reads it and the skills", async (desk, page) => {
  await desk.open("settings/research");
  await field(page, "Instructions for every agent of this project").fill("Lead with the conclusion.");
  await press(page, "Save the style");
  await sees(page, "Saved.");
  const colleague = await desk.colleague("settings/research");
  await sees(colleague, "Lead with the conclusion.");
  await press(colleague, "price-move");
  await sees(dialogOf(colleague), "A cause must come before the move.");
});
