// A scripted stand-in for a model, which speaks Chat Completions on loopback. No real model takes part in these tests.

import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const USAGE = { prompt_tokens: 1000, completion_tokens: 100 };

export const say = (text) => ({ text });
export const call = (tool, input, text) => ({ text, tool, input });
export const finish = (summary) => call("finish", { summary });
/** An HTTP error in place of a reply. */
export const fail = (status, error, headers) => ({ failure: { status, error, headers } });

/** A reply that streams its text, and then waits for `release()`. */
export function held(reply) {
  const gate = new Promise((release) => Object.assign(reply, { release }));
  return Object.assign(reply, { gate });
}

export class ScriptedModel {
  /** The replies to calls that are no agent's. */
  unscripted = [];
  #scripts = new Map();
  #calls = 0;
  #server = createServer((request, response) => this.#answer(request, response));

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  stop() {
    this.#server.close().closeAllConnections();
  }

  /** Gives the `instructions` of an agent that answers with `replies` in turn, and then never again.
   * `heard` gathers the messages of each request, and `sockets` the connections that they came on. */
  script(replies) {
    const instructions = `You follow script ${this.#scripts.size}.`;
    const script = { instructions, replies: [...replies], heard: [], sockets: new Set() };
    this.#scripts.set(instructions, script);
    return script;
  }

  async #answer(request, response) {
    // Any other path serves as a webhook, or as a page of another origin.
    if (!request.url.startsWith("/v1/")) return response.writeHead(200, { "content-type": "text/html" }).end();
    const messages = JSON.stringify((await json(request)).messages);
    const script = this.#scripts.get(/You follow script \d+\./.exec(messages)?.[0]);
    script?.heard.push(messages);
    script?.sockets.add(request.socket);
    const { text, tool, input, gate, failure } = (script?.replies ?? this.unscripted).shift() ?? held({});
    if (failure)
      return response.writeHead(failure.status, failure.headers).end(JSON.stringify({ error: failure.error }));
    const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    const delta = (delta, finish_reason) => send({ choices: [{ index: 0, delta, finish_reason }] });
    response.writeHead(200, { "content-type": "text/event-stream" });
    delta({ role: "assistant", content: text });
    await gate;
    if (tool) {
      const use = { name: tool, arguments: JSON.stringify(input) };
      delta({ tool_calls: [{ index: 0, id: `call-${this.#calls++}`, type: "function", function: use }] });
    }
    delta({}, tool ? "tool_calls" : "stop");
    send({ choices: [], usage: USAGE });
    return response.end("data: [DONE]\n\n");
  }
}
