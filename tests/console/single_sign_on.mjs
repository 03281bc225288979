// Single sign-on, against the oidc-provider package.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { homedir } from "node:os";
import { join } from "node:path";
import { after, before, beforeEach, test } from "node:test";
import { launch, newPage, sees } from "./harness/browser.mjs";
import { eventually, ROOT, Server } from "./harness/server.mjs";

const TOOLS = process.env.DESKHAND_TEST_TOOLS ?? join(homedir(), ".cache/deskhand-test-tools");
const ANALYST = { preferred_username: "analyst@example.com", groups: ["research"] };
let browser, issuer, page, provider, server;

const control = (change) => fetch(`${issuer}/control`, { method: "PUT", body: JSON.stringify(change) });
const me = () => page.evaluate(async () => (await fetch("/v1/me")).json());

before(async () => {
  const words = [join(ROOT, "tests/clients/oidc_provider.mjs"), join(TOOLS, "node/node_modules/oidc-provider"), "0"];
  provider = spawn(process.execPath, words, { stdio: ["ignore", "pipe", "ignore"] });
  issuer = String(await once(provider.stdout, "data")).trim();
  const config = `
    [sso]
    issuer = "${issuer}"
    client_id = "deskhand"
    client_secret_env = "SSO_SECRET"
    parameters = { prompt = "consent" }
    renew = "1s"
    groups = { research = { default = "editor" }, readers = { default = "viewer" } }`;
  server = new Server(issuer, issuer, config);
  await server.start();
  await control({ redirect: `${server.url}/sso/callback` });
  browser = await launch();
  page = await newPage(browser, []);
});

beforeEach(() => control({ forge: null }));

after(async () => {
  await browser?.close();
  await server?.stop();
  provider?.kill();
});

async function signIn(account, beforeReturning = () => {}) {
  await page.context().clearCookies();
  await page.goto(server.url);
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await page.getByLabel("Account").fill(account);
  await beforeReturning();
  await page.getByRole("button", { name: "Continue" }).click();
  await page.waitForURL((url) => url.origin === server.url);
}

test("groups give roles, which follow the provider through a rotation of its key, until the person is removed", async () => {
  await control({ accounts: { 1: ANALYST } });
  await signIn("1");
  await sees(page, "Settings");
  const { name, projects } = await me();
  assert.deepEqual([name, projects[0].role], ["analyst", "editor"]);
  const { token } = await server.api("POST", "/v1/people/analyst/tokens", {});

  await control({ algorithm: "ES256", accounts: { 1: { ...ANALYST, groups: ["readers"] } } });
  await eventually("the role to change", async () => (await me()).projects[0].role === "viewer");
  await control({ accounts: {} });
  await eventually("the session to end", async () => (await me()).status === 401);
  await assert.rejects(server.api("GET", "/v1/me", undefined, token), /unauthenticated/);
});

test("someone with no group gets nothing, and the same name under another subject is another person", async () => {
  await control({ accounts: { 2: { preferred_username: "outsider", groups: ["sales"] }, 3: ANALYST, 4: ANALYST } });
  await signIn("2");
  await sees(page, "has no access here");
  assert.ok(!JSON.stringify(await server.api("GET", "/v1/people")).includes("outsider"));
  const names = new Set();
  for (const account of ["3", "4", "3"]) {
    await signIn(account);
    await sees(page, "Settings");
    names.add((await me()).name);
  }
  assert.equal(names.size, 2);
});

test("a wrong state, nonce, audience, issuer, key or time signs nobody in", async () => {
  await control({ accounts: { 5: ANALYST }, forge: {} });
  await signIn("5");
  await sees(page, "Settings");

  await signIn("5", () =>
    page.context().addCookies([{ name: "deskhand_sso", value: "x", domain: "127.0.0.1", path: "/sso" }]),
  );
  await sees(page, "begun in another browser");
  const forgeries = [{ nonce: "x" }, { aud: "x" }, { iss: "https://x.example" }, { exp: 1 }, { stranger: true }];
  for (const forge of [...forgeries, { header: { alg: "HS256" } }, { header: { alg: "none" } }]) {
    await control({ forge });
    await signIn("5");
    await sees(page, "Single sign-on failed");
    assert.equal((await me()).status, 401, JSON.stringify(forge));
  }
});
