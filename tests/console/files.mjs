// Files and their versions, and text that is shown as it was written.

import assert from "node:assert/strict";
import { test } from "node:test";
import { parseCsv } from "../../gateway/console/lib/csv.js";
import { dialogOf, field, press, sees, submitDialog } from "./harness/browser.mjs";
import { deskTest } from "./harness/desk.mjs";
import { call, finish, say } from "./harness/model.mjs";

const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
const PDF = `%PDF-1.4
1 0 obj << /Type /Catalog /Pages 2 0 R >> endobj
2 0 obj << /Type /Pages /Kids [3 0 R] /Count 1 >> endobj
3 0 obj << /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Contents 4 0 R
  /Resources << /Font << /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >> >> endobj
4 0 obj << /Length 43 >> stream
BT /F1 12 Tf 20 100 Td (Margins rose) Tj ET
endstream endobj
trailer << /Root 1 0 R >>
%%EOF`;

async function upload(page, files) {
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Upload files")]);
  await chooser.setFiles(Object.entries(files).map(([name, buffer]) => ({ name, mimeType: "text/plain", buffer })));
}

test("a table is read as each spreadsheet saves it", () => {
  const rows = [
    ["Name", "Price"],
    ['A "B", C', "1,5"],
    ["", "-2"],
  ];
  for (const text of [
    'Name,Price\r\n"A ""B"", C","1,5"\r\n,-2\r\n',
    'Name;Price\n"A ""B"", C";1,5\n;-2',
    'Name\tPrice\rA "B", C\t1,5\r\t-2\r\r',
    'sep=|\nName|Price\nA "B", C|1,5\n|-2\n',
  ]) {
    assert.deepEqual(parseCsv(text), rows, text);
  }
  assert.deepEqual(parseCsv('a,"two\nlines"\n"open,'), [
    ["a", "two\nlines"],
    ['"open', ""],
  ]);
});

deskTest("an upload asks before it replaces, and a task links to the version that it wrote", async (desk, page) => {
  await desk.agent("analyst", [call("write_file", { path: "note.md", content: "Revenue rose." }), finish("Done.")]);
  const { id } = await desk.give("agents/analyst", "A note exists");
  await desk.open("settings/files");
  await sees(page, "note.md");
  await upload(page, { "note.md": Buffer.from("Revenue fell.") });
  await sees(dialogOf(page), "Replace this file?");
  assert.equal((await desk.api("GET", "files")).items[0].version, 1);
  await submitDialog(page, {}, "Replace");

  await desk.go(`tasks/${id}`);
  await press(page.locator(".panel", { has: page.getByRole("heading", { name: "Files" }) }), "note.md");
  for (const text of ["Revenue rose.", "Not the latest"]) await sees(dialogOf(page), text);
  await field(page, "Version").selectOption("2");
  await sees(dialogOf(page), "Revenue fell.");
});

deskTest("a PDF, a picture and a spreadsheet's CSV are read in place", async (desk, page) => {
  await desk.open("settings/files");
  const sheet = Buffer.from("Société;Cours\r\nNestlé;-1,5\r\n", "latin1");
  await upload(page, { "a.pdf": Buffer.from(PDF), "b.png": Buffer.from(PIXEL, "base64"), "c.csv": sheet });
  await press(page, "c.csv");
  await sees(dialogOf(page), "Nestlé");
  assert.deepEqual(await dialogOf(page).locator("th, td").allTextContents(), ["Société", "Cours", "Nestlé", "-1,5"]);
  await press(page, "Close");
  await press(page, "a.pdf");
  await sees(dialogOf(page), "Margins rose");
  await press(page, "Close");
  await press(page, "b.png");
  await page.waitForFunction(() => document.querySelector("dialog img")?.naturalWidth === 1);
});

deskTest("Markdown alters no figure, and its tables wrap", async (desk, page) => {
  const figures = [
    "~$5B-~$6B",
    "2*3*4",
    "2**3**4",
    "(1+g)*(1-t)*P",
    "1_000_000",
    ">5% growth",
    "~5% or ~6%",
    "*a 2*3 b*",
  ];
  const tables = [`| Risk |\n|---|\n| ${"A long sentence. ".repeat(30)}|`, "| Year |\n|---|\n| 2025 | 41.7 |"];
  const text = [...figures, "**5%** and *x*, ~~no~~", "2022. Low\n2025. High", ...tables].join("\n\n");
  await desk.agent("analyst", [say(text)]);
  await desk.api("POST", "agents/analyst/messages", { text: "Go on." });
  await desk.open("agents/analyst");
  const reply = page.locator(".said.reply .prose");
  await sees(reply, "41.7");
  assert.deepEqual(await reply.locator("> p").allTextContents(), [...figures, "5% and x, no"]);
  assert.deepEqual(await reply.locator("strong, em, del").allTextContents(), ["5%", "x", "no"]);
  assert.deepEqual(await reply.locator("li").evaluateAll((items) => items.map((it) => it.value)), [2022, 2025]);
  assert.ok(await reply.locator(".scroll").evaluate((box) => box.scrollWidth <= box.clientWidth));
});

deskTest(
  "an erasure shows what would go before it asks, and leaves a tombstone and a signed record",
  async (desk, page) => {
    await desk.api("PUT", "files/clients.json", ["A made-up client"]);
    await desk.agent("analyst", [call("read_file", { path: "clients.json" }), finish("Read.")]);
    const { id } = await desk.give("agents/analyst", "The list is read");
    await desk.api("GET", `/v1/tasks/${id}?wait=30s`);
    await desk.open("settings/files");
    await press(page, "Remove clients.json");
    await sees(dialogOf(page), "Its versions remain");
    await press(dialogOf(page), "Cancel");
    await press(page, "Erase clients.json");
    await sees(dialogOf(page), "Tasks and chats");
    await submitDialog(page, { Reason: "Uploaded by mistake" }, "Erase");
    await sees(page, "There is no file yet");

    await desk.go("settings/audit");
    for (const text of ["Uploaded by mistake", "agent analyst", "kept for ever"]) await sees(page, text);
    await desk.go(`tasks/${id}`);
    await sees(page, "[erased]");
    const [record] = await Promise.all([page.waitForEvent("download"), page.getByText("Audit record").click()]);
    assert.equal(record.suggestedFilename(), `audit-task-${id}.json`);

    await desk.agent("writer", [finish("A private finding.")]);
    await desk.go(`tasks/${(await desk.give("agents/writer", "A private goal")).id}`);
    await sees(page, "A private finding.");
    await press(page, "Erase this task");
    await sees(dialogOf(page), "Tasks and chats");
    await submitDialog(page, {}, "Erase");
    await page.waitForFunction(() => !document.body.innerText.includes("A private"));
  },
);
