// Dollars beside credits, and what bounds spending.

import assert from "node:assert/strict";
import { dollars, money } from "../../gateway/console/lib/money.js";
import { test } from "node:test";
import { sees } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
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
