// Leads a new owner to a first task. Once a project has one, its home is Operations.

import { html, useDesk } from "../lib/html.js";
import { never, of, useList } from "../lib/load.js";
import { Opener } from "../parts/controls.js";
import { Badge, Code, PageHead, Panel, Show } from "../parts/display.js";
import { GiveTask } from "../parts/task_dialog.js";
import { Operations } from "./operations.js";
import { AgentDialog } from "./settings/agents.js";

const START_WITH_MODEL = `export ANTHROPIC_API_KEY=…   # or OPENAI_API_KEY
export DESKHAND_MODEL=…      # the model's name at its provider
deskhand serve`;

export function Welcome() {
  const { data, error } = useList(`${useDesk().path}/tasks`, of("task"), 1);
  /** @param {Bar[]} tasks */
  const show = (tasks) => html`<${tasks.length > 0 ? Operations : FirstSteps} />`;
  return html`<${Show} of=${{ data, error }} show=${show} />`;
}

function FirstSteps() {
  const { agents, isAdmin, mayEdit } = useDesk();
  /** @type {Paged<Model>} */
  const models = useList("/v1/models", never);
  /** @param {number | undefined} found */
  const done = (found) => Boolean(found) && html`<${Badge} state="done" />`;
  const connect = html`
    <p>Keys are never stored, so the server reads them from its environment. Start it again like this:</p>
    <${Code} value=${START_WITH_MODEL} />`;
  /** @param {Model[]} all */
  const show = (all) => (all.length > 0 ? html`<p>Connected: ${all.map((it) => it.model).join(", ")}.</p>` : connect);
  const create = html`<${Opener} tone=${agents.length ? "" : "primary"} dialog=${AgentDialog}>New agent<//>`;
  const give = html`<${Opener} tone="primary" dialog=${GiveTask}>Give the agent a task<//>`;
  return html`
    <div class="page narrow">
      <${PageHead} title="Welcome to Deskhand" note="Three steps lead to a first task." />
      <${Panel} title="1. Connect a model" actions=${done(models.data?.length)}>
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
