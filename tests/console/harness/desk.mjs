// One browser, server and model serve the whole run. Each test gets a project of its own.

import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { launch, newPage } from "./browser.mjs";
import { ScriptedModel } from "./model.mjs";
import { Server } from "./server.mjs";

const model = new ScriptedModel();
let browser;
let server;
let projects = 0;

before(async () => {
  await model.start();
  server = new Server(model.url);
  await server.start();
  browser = await launch();
});

after(async () => {
  await browser?.close();
  await server?.stop();
  model.stop();
});

class Desk {
  name = `desk-${++projects}`;
  path = `/v1/projects/${this.name}`;
  server = server;
  model = model;

  constructor(page, faults) {
    Object.assign(this, { page, faults });
  }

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

  /** Follows a sign-in link, and goes on to one of the project's pages. */
  async open(address, person) {
    await this.page.goto((await this.api("POST", "/v1/sign-in-links", { person })).url);
    await this.go(address);
  }

  async go(address) {
    await this.page.goto(`${server.url}/#/${this.name}/${address}`);
  }
}

/** A test that also fails on any uncaught error or breach of the content security policy in its page. */
export function deskTest(name, body) {
  test(name, async (context) => {
    const faults = [];
    const desk = new Desk(await newPage(browser, faults), faults);
    context.after(() => desk.page.close());
    await desk.api("PUT", desk.path, {});
    try {
      await body(desk, desk.page);
    } catch (error) {
      context.diagnostic(`${faults.join("\n")}\nThe page showed: ${await desk.page.locator("body").innerText()}`);
      throw error;
    }
    assert.deepEqual(faults, []);
  });
}
