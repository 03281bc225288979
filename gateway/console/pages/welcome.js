// Leads a new owner to a first task. Once a project has one, its home is Operations.

import { useState } from "preact/hooks";
import { post } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { never, of, useList } from "../lib/load.js";
import { Button, Opener } from "../parts/controls.js";
import { Badge, Code, PageHead, Panel, Show } from "../parts/display.js";
import { GiveTask } from "../parts/task_dialog.js";
import { Operations } from "./operations/index.js";
import { AgentDialog } from "./settings/agents.js";

const START_WITH_MODEL = `export ANTHROPIC_API_KEY=…   # or OPENAI_API_KEY
export DESKHAND_MODEL=…      # the model's name at its provider
deskhand serve`;

/** @param {{query: URLSearchParams}} props */
export function Welcome({ query }) {
  const { data, error } = useList(`${useDesk().path}/tasks`, of("task"), 1);
  /** @param {Bar[]} tasks */
  const show = (tasks) => html`<${tasks.length > 0 ? Operations : FirstSteps} rest=${[]} query=${query} />`;
  return html`<${Show} of=${{ data, error }} show=${show} />`;
}

function FirstSteps() {
  const { me, agents, isAdmin, mayEdit } = useDesk();
  const [connected, setConnected] = useState(/** @type {string[]} */ ([]));
  /** @type {Paged<Model>} */
  const models = useList("/v1/models", never);
  /** @param {number | undefined} found */
  const done = (found) => Boolean(found) && html`<${Badge} state="done" />`;
  const connect = html`
    <p>Keys are never stored, so the server reads them from its environment. Start it again like this:</p>
    <${Code} value=${START_WITH_MODEL} />`;
  /** A key that is set may still be wrong, so only an answer counts. @param {Model} model */
  const state = ({ name, model }) => {
    if (connected.includes(name)) return html`<p role="status">Connected: ${model} answered.</p>`;
    const test = async () => {
      const { error } = /** @type {Api["ModelCheck"]} */ (await post(`/v1/models/${name}/check`));
      if (error) throw new Error(`${model} did not answer. ${error}`);
      setConnected((others) => [...others, name]);
    };
    return html`
      <div class="answer">
        <p>${model} is configured, and has not been tried here.</p>
        ${me.owner && html`<${Button} subject=${name} act=${test}>Try it<//>`}
      </div>`;
  };
  /** @param {Model[]} all */
  const show = (all) => (all.length > 0 ? all.map(state) : connect);
  const create = html`<${Opener} tone=${agents.length ? "" : "primary"} dialog=${AgentDialog}>New agent<//>`;
  const give = html`<${Opener} tone="primary" dialog=${GiveTask}>Give the agent a task<//>`;
  return html`
    <div class="page narrow">
      <${PageHead} title="Welcome to Deskhand" note="Three steps lead to a first task." />
      <${Panel} title="1. Connect a model" actions=${done(connected.length)}>
        <${Show} of=${models} show=${show} />
      <//>
      <${Panel} title="2. Create an agent" actions=${done(agents.length)}>
        <p>An agent is a name, some instructions and the tools that it may use.</p>
        ${isAdmin && html`<div>${create}</div>`}
      <//>
      <${Panel} title="3. Give it a goal">
        <p>Say what done looks like, and set a budget. The agent works until that is true.</p>
        ${mayEdit && agents.length > 0 && html`<div>${give}</div>`}
      <//>
    </div>`;
}
