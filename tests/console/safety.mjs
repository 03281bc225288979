// What a page must not allow.

import assert from "node:assert/strict";
import { sees, seesBar } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish } from "./harness/model.mjs";
import { fill } from "./harness/samples.mjs";

const markup = (place) => `<img src=x id=planted onerror=alert(1)><script id=planted>alert(1)</script>${place}`;

deskTest("a viewer sees every page, and no control", async (desk, page) => {
  const pages = await fill(desk);
  await desk.api("POST", "/v1/people/viewer/tokens");
  await desk.api("PUT", "members/viewer", { role: "viewer" });
  await desk.open("agents/scout", "viewer");
  await seesBar(page, "Needs your call", ["Summary"]);
  // These only read: filters, questions, and figures that open their sources.
  const asks = /^(notes|research|automations\/)/;
  const reading = /^(Explain|Search|Calculate|earnings-review|price-move|morning-briefing|[$\d].*)$/;
  for (const [address, text] of Object.entries({ ...pages, inbox: "Nothing is waiting for you." })) {
    await desk.go(address);
    await sees(page.getByRole("main"), text);
    const buttons = await page.getByRole("main").getByRole("button").allTextContents();
    assert.deepEqual(
      buttons.filter((label) => !reading.test(label.trim())),
      [],
      address,
    );
    const fields = asks.test(address) ? "textarea" : "textarea, input:not([type=range])";
    assert.equal(await page.locator(fields).count(), 0, address);
  }
});

deskTest("markup in a goal, a reply, a tool's result and a headline stays text", async (desk, page) => {
  const reply = `${markup("reply")}\n\n[link](javascript:alert(1)) ![image](${desk.model.url}/image.png)`;
  await desk.agent("analyst", [
    call("write_file", { path: "page.txt", content: `Text: ${markup("result")}` }, reply),
    call("read_file", { path: "page.txt" }),
    finish(markup("summary")),
  ]);
  const trigger = { source: "news", ticker: "MARKUP", condition: {} };
  await desk.api("PUT", "automations/news", { agent: "analyst", goal: markup("goal"), trigger });
  const story = { type: "news", tickers: ["MARKUP"], at: new Date().toISOString(), headline: markup("headline") };
  await desk.api("POST", "/v1/market/events", story);
  const [{ task }] = (await desk.api("GET", "automations/news/receipts")).items;
  const showsAsText = async (...places) => {
    for (const place of places) await sees(page, markup(place));
    assert.equal(await page.locator("#planted, main img, a[href^=javascript]").count(), 0);
  };

  await desk.open("agents/analyst");
  await page.locator(".tool", { hasText: "read_file" }).locator("summary").click();
  await showsAsText("goal", "reply", "result", "summary");
  await desk.go("automations/news");
  await showsAsText("headline", "goal");
  await desk.go(`tasks/${task}`);
  await showsAsText("reply", "goal", "summary");
});

deskTest("the content security policy stops inline scripts and other origins", async (desk, page) => {
  await desk.open("inbox");
  await sees(page, "Nothing is waiting for you.");
  assert.deepEqual(desk.faults, []);
  const outcome = await page.evaluate(async (elsewhere) => {
    document.head.append(Object.assign(document.createElement("script"), { text: "window.ran = true" }));
    const [{ status }] = await Promise.allSettled([fetch(elsewhere, { mode: "no-cors" })]);
    return { ran: "ran" in window, status };
  }, desk.model.url);
  assert.deepEqual(outcome, { ran: false, status: "rejected" });
  // The other tests rely on such breaches being noted.
  assert.notEqual(desk.faults.splice(0).length, 0);
});

deskTest("a write with the cookie is refused from another origin", async (desk, page) => {
  await desk.agent("analyst");
  await desk.open("inbox");
  const address = `${desk.server.url}${desk.path}/agents/analyst/tasks`;
  const write = async () => {
    const options = { method: "POST", mode: "no-cors", credentials: "include", body: '{"goal": "Anything"}' };
    const answer = page.waitForResponse(address);
    await page.evaluate(([address, options]) => void fetch(address, options), [address, options]);
    return (await answer).status();
  };
  // Another port is the same site, so the browser does send the cookie.
  await page.goto(desk.model.url);
  assert.equal(await write(), 403);
  assert.deepEqual((await desk.api("GET", "tasks")).items, []);
  await desk.go("inbox");
  assert.ok((await write()) < 300);
});
