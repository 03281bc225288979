// Chromium, and pages that note whatever goes wrong in them.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { PATIENCE_MS, ROOT } from "./server.mjs";

const DESKTOP = { width: 1280, height: 800 };
const DOUBLE_PRESS_MS = 500;
const QUIET = ["gpu", "quic", "background-networking", "component-update", "sync"].map((it) => `--disable-${it}`);

export function launch() {
  const onPath = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find(existsSync);
  assert.ok(executablePath, "Install chromium, or name it in CHROMIUM");
  return chromium.launch({ executablePath, args: QUIET });
}

/** Uncaught errors and breaches of the content security policy go into `faults`. */
export async function newPage(browser, faults) {
  const page = await browser.newPage({ viewport: DESKTOP, reducedMotion: "reduce" });
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()));
  if (process.env.CONSOLE_FROM_DISK) {
    const fromDisk = (route) => route.fulfill({ path: join(ROOT, "gateway", new URL(route.request().url()).pathname) });
    await page.route("**/console/**", fromDisk);
  }
  return page;
}

export async function reset(page, faults) {
  await page.goto("about:blank");
  await page.context().clearCookies();
  await page.setViewportSize(DESKTOP);
  faults.length = 0;
}

export const button = (scope, name) => scope.getByRole("button", { name, exact: true });
export const field = (scope, label) => scope.getByLabel(label, { exact: true });
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const barOf = (page) => page.getByRole("region", { name: "Task", exact: true });
export const dialogOf = (page) => page.getByRole("dialog");
export const noteOf = (page) => page.locator(".note");

/** A click waits for its button to settle. If that moves at the last instant, or has just been pressed, this presses
 * again, as a person would. */
export async function press(scope, name) {
  const control = button(scope, name);
  const refusal = noteOf(control.page()).getByText(/press again|double press/);
  await control.click();
  if (!(await refusal.isVisible())) return;
  await control.page().waitForTimeout(DOUBLE_PRESS_MS);
  await control.click();
}

/** Waits for the bar's label, and checks its buttons. */
export async function seesBar(page, label, buttons) {
  await barOf(page).getByRole("status").getByText(label, { exact: true }).waitFor();
  assert.deepEqual(await barOf(page).locator(".bar-line > .actions > button").allTextContents(), buttons);
}

/** Fills the open dialog's fields by their labels, presses `submit`, and waits for the dialog to close. */
export async function submitDialog(page, fields, submit) {
  const dialog = await dialogOf(page).elementHandle();
  for (const [label, value] of Object.entries(fields)) await field(dialogOf(page), label).fill(value);
  await press(dialogOf(page), submit);
  await dialog.waitForElementState("hidden");
}
