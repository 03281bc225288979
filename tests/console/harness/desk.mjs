// One page, server and model serve a whole file. Each test gets a project of its own.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launch, newPage, reset } from "./browser.mjs";
import { ScriptedModel } from "./model.mjs";
import { startSec } from "./sec.mjs";
import { Server } from "./server.mjs";

const model = new ScriptedModel();
const faults = [];
let browser;
let page;
let colleaguePage;
let sec;
let server;
let projects = 0;

before(async () => {
  await model.start();
  sec = await startSec();
  server = new Server(model.url, sec.url);
  await server.start();
  browser = await launch();
  page = await newPage(browser, faults);
});

after(async () => {
  await browser?.close();
  await server?.stop();
  model.stop();
  sec?.stop();
});

class Desk {
  name = `desk-${++projects}`;
  path = `/v1/projects/${this.name}`;
  server = server;
  model = model;
  faults = faults;

  /** `path` is in the project, unless it starts with a slash. */
  api(method, path, body) {
    return server.api(method, path.startsWith("/") ? path : `${this.path}/${path}`, body);
  }

  async agent(name, replies = [], settings = {}) {
    const script = model.script(replies);
    await this.api("PUT", `agents/${name}`, { instructions: script.instructions, ...settings });
    return script;
  }

  give(session, goal, settings = {}) {
    return this.api("POST", `${session}/tasks`, { goal, ...settings });
  }

  /** Follows a sign-in link to one of the project's pages, and waits until that hears events. */
  async open(address, person, inPage = page) {
    const { url } = await this.api("POST", "/v1/sign-in-links", { person });
    await Promise.all([inPage.waitForResponse(/v1\/events/), inPage.goto(`${url}#/${this.name}/${address}`)]);
  }

  /** Gives the page of a second person, who has a cookie of their own. */
  async colleague(address, role = "editor") {
    await this.api("PUT", "/v1/people/colleague", {});
    await this.api("PUT", "members/colleague", { role });
    colleaguePage ??= await newPage(browser, faults);
    await this.open(address, "colleague", colleaguePage);
    return colleaguePage;
  }

  async go(address) {
    await page.goto(`${server.url}/#/${this.name}/${address}`);
  }
}

/** A test that also fails on any uncaught error or breach of the content security policy in its page. */
export function deskTest(name, body) {
  test(name, async (context) => {
    const desk = new Desk();
    context.after(() => Promise.all([page, colleaguePage].map((it) => it && reset(it, faults))));
    await server.recover();
    await desk.api("PUT", desk.path, {});
    try {
      await body(desk, page);
    } catch (error) {
      context.diagnostic(`${faults.join("\n")}\nThe page showed: ${await page.locator("body").innerText()}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}
