// The real binary, on a temporary folder.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";

export const ROOT = resolve(import.meta.dirname, "../../..");
export const OWNER_TOKEN = "owner-token-for-tests-0123456789abcdef";
export const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 60_000);
const PROGRAM = resolve(process.env.DESKHAND_BIN ?? join(ROOT, "target/debug/deskhand"));

/** Gives what `read` gives, once that is truthy. */
export async function eventually(what, read) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const value = await read();
    if (value) return value;
  }
  return assert.fail(`Waited in vain for ${what}`);
}

export class Server {
  #folder = mkdtempSync(join(tmpdir(), "deskhand-console-"));
  #process;
  #secUrl;

  /** Each scripted reply costs 2 credits. */
  constructor(modelUrl, secUrl, more = "") {
    this.#secUrl = secUrl;
    const config = `
      [models.default]
      api = "openai"
      base_url = "${modelUrl}/v1"
      model = "scripted-stand-in"
      credits_per_million = { input = 1000, output = 10000 }

      [http]
      allow_private = ["${new URL(modelUrl).host}"]
      ${more}`;
    writeFileSync(join(this.#folder, "deskhand.toml"), config);
    process.on("exit", () => this.#process?.kill("SIGKILL"));
  }

  /** A later start keeps the data, and the address unless `elsewhere` is set. */
  async start({ elsewhere = false } = {}) {
    const listen = this.home && !elsewhere ? new URL(this.home).host : "127.0.0.1:0";
    this.#process = spawn(PROGRAM, ["serve", "--listen", listen], {
      cwd: this.#folder,
      env: {
        HOME: this.#folder,
        DESKHAND_OWNER_TOKEN: OWNER_TOKEN,
        DESKHAND_LOG: "error",
        SSO_SECRET: "sample-client-secret",
        DESKHAND_SEC_URL: this.#secUrl,
      },
      stdio: ["ignore", "pipe", "inherit"],
    });
    await once(this.#process, "spawn");
    this.url = undefined;
    for await (const line of createInterface(this.#process.stdout)) {
      this.url = /http:\/\/[\d.]+:\d+/.exec(line)?.[0];
      if (this.url) break;
    }
    assert.ok(this.url, "The server did not start");
    this.home ??= this.url;
    await eventually("the server to be ready", async () => (await fetch(`${this.url}/readyz`)).ok);
  }

  /** Undoes what a failed test of restarts may have left. */
  async recover() {
    if (this.url === this.home && !this.#process.killed) return;
    await this.kill();
    await this.start();
  }

  async kill() {
    if (this.#process?.kill("SIGKILL")) await once(this.#process, "exit");
  }

  async stop() {
    await this.kill();
    rmSync(this.#folder, { recursive: true });
  }

  async api(method, path, body, token = OWNER_TOKEN) {
    const headers = { authorization: `Bearer ${token}`, connection: "close" };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${text}`);
    return text && JSON.parse(text);
  }
}
