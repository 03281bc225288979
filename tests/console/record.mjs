// What a task's page and its session say happened.

import assert from "node:assert/strict";
import { barOf, button, dialogOf, field, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish, held, say } from "./harness/model.mjs";
import { eventually } from "./harness/server.mjs";

deskTest("a member's approval, denial and stopped call name the address and the person", async (desk, page) => {
  const address = (path) => `${desk.model.url}/${path}`;
  const posts = (path) => call("http_request", { method: "POST", url: address(path), body: "line\n".repeat(60) });
  await desk.agent("lead", [call("assign", { assignments: [{ member: "writer", brief: "Send it." }] })]);
  await desk.agent("writer", ["one", "two", "three"].map(posts), { tools: { http_request: "ask" } });
  await desk.api("PUT", "channels/research", { lead: "lead", members: ["writer"] });
  const { id } = await desk.give("channels/research", "The note is sent");
  await page.setViewportSize({ width: 375, height: 700 });
  await desk.open("channels/research");
  await sees(barOf(page), "Waiting for a person to answer a card from writer.");
  assert.doesNotMatch(await barOf(page).innerText(), /to report/);
  await button(page, "Approve").scrollIntoViewIfNeeded();
  const isInSight = (text) => {
    const { x, y, height } = text.getBoundingClientRect();
    return document.elementFromPoint(x + 2, y + height / 2) === text;
  };
  assert.ok(await barOf(page).getByText(address("one")).evaluate(isInSight));
  await press(page, "Approve");
  await sees(barOf(page), address("two"));
  const colleague = await desk.colleague("inbox");
  await field(colleague, "Reason or feedback (optional)").fill("Not there");
  await press(colleague, "Deny");
  await sees(barOf(page), address("three"));
  await press(page, "Stop");
  await submitDialog(page, {}, "Stop");
  for (const text of ["Stopped by owner.", `writer: http_request POST ${address("three")}`])
    await sees(dialogOf(page), text);

  for (const place of ["channels/research", `tasks/${id}`]) {
    await desk.go(place);
    await sees(page, `Approved by owner: writer had asked to run http_request POST ${address("one")}`);
    await sees(page, `Denied by colleague: writer had asked to run http_request POST ${address("two")}`);
    await sees(page, "Not there");
  }
});

deskTest("Rewind shows nothing later than its moment", async (desk, page) => {
  const replies = [call("write_file", { path: "note.md", content: "A" }), finish("All done.")];
  await desk.agent("analyst", replies, { tools: { write_file: "ask" } });
  const { id } = await desk.give("agents/analyst", "A note exists");
  await desk.open(`tasks/${id}`);
  await press(page, "Approve");
  await sees(page, "2 calls, 4 credits");
  await page.getByRole("slider").fill("3");
  await sees(barOf(page), "Waiting for you");
  await sees(page, "1 call, 2 credits");
  await sees(page.locator(".tool"), "Waiting");
  assert.doesNotMatch(await page.getByRole("main").textContent(), /Result|Approved|All done|Files/);
});

deskTest("a refused /task and a withdrawn note look so", async (desk, page) => {
  const { heard } = await desk.agent("analyst");
  const { id } = await desk.give("agents/analyst", "A note exists");
  await eventually("a call", () => heard[0]);
  await desk.open("agents/analyst");
  const write = async (text) => {
    await field(page, "Add a note for its next step…").fill(text);
    await press(page, "Send");
  };
  await write("/task Another note");
  await sees(page.locator(".said.void", { hasText: "/task Another note" }), "Refused");
  await write("Use the 10-Q");
  await press(page, "Take back");
  for (const place of ["agents/analyst", `tasks/${id}`]) {
    await desk.go(place);
    await sees(page.locator(".said.void", { hasText: "Use the 10-Q" }), "Withdrawn");
  }
});

deskTest("a page reads a timeline on from its cursor, and shows each entry once", async (desk, page) => {
  const step = held(call("list_files", {}, "Second."));
  await desk.agent("analyst", [call("list_files", {}, "First."), step, say("Third.")]);
  const { id } = await desk.give("agents/analyst", "A note exists");
  await desk.open(`tasks/${id}`);
  await sees(page, "First.");
  const reads = [];
  const record = (request) => request.url().includes("/timeline") && reads.push(request.url());
  page.on("request", record);
  step.release();
  await sees(page, "Third.");
  page.off("request", record);
  assert.ok(reads.length > 0 && reads.every((url) => url.includes("cursor=")), reads.join("\n"));
  const shown = await page.locator(".said > .prose, .tool > summary").allTextContents();
  assert.deepEqual(shown, ["First.", "list_files", "Second.", "list_files", "Third."]);
});
