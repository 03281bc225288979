// axe-core on every page and the task dialog, in light and dark, and the fit of each on a phone.

import assert from "node:assert/strict";
import axe from "axe-core";
import { dialogOf, field, press, sees } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { fill } from "./harness/samples.mjs";

const RULES = {
  light: { type: "tag", values: ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"] },
  dark: ["color-contrast"],
};

async function violations(page, place) {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(axe.source);
  // axe-core passes over the contrast of a control that has not settled.
  await page.waitForFunction(() => !document.querySelector("[aria-disabled]"));
  const found = [];
  for (const [colorScheme, runOnly] of Object.entries(RULES)) {
    await page.emulateMedia({ colorScheme });
    const run = async (runOnly) => (await window.axe.run({ runOnly, resultTypes: ["violations"] })).violations;
    for (const { id, impact, nodes } of await page.evaluate(run, runOnly)) {
      if (["serious", "critical"].includes(impact)) found.push(`${place}, ${colorScheme}: ${id} at ${nodes[0].html}`);
    }
  }
  return found;
}

deskTest("axe-core finds no serious violation on any page, in light or dark", async (desk, page) => {
  await desk.go("");
  await sees(page, "Sign in to Deskhand");
  const found = await violations(page, "signing in");
  await desk.open("");
  await sees(page, "has not been tried");
  found.push(...(await violations(page, "the first steps")));
  const personal = {
    "settings/tokens": "(this session)",
    "settings/notifications": "Subscribe to hear",
    "settings/audit": "agent analyst",
  };
  for (const [address, text] of Object.entries({ ...(await fill(desk)), ...personal })) {
    await desk.go(address);
    await sees(page.getByRole("main"), text);
    found.push(...(await violations(page, address)));
  }
  await desk.go("agents/analyst");
  await press(page, "Give the agent a task");
  for (const start of ["Now", "On a schedule", "When something happens"]) {
    await field(dialogOf(page), start).check();
    found.push(...(await violations(page, `the task dialog, ${start}`)));
  }
  assert.deepEqual(found, []);
});

deskTest("no page is wider than a phone, and the menu reaches each session", async (desk, page) => {
  await page.setViewportSize({ width: 375, height: 700 });
  const pages = await fill(desk);
  await desk.open("inbox");
  for (const [address, text] of Object.entries(pages)) {
    await desk.go(address);
    await sees(page.getByRole("main"), text);
    assert.ok((await page.getByRole("main").evaluate((main) => main.scrollWidth)) <= 375, address);
  }
  await press(page, "Menu");
  await page.getByRole("link", { name: "scout" }).click();
  await sees(page, "Needs your call");
});
