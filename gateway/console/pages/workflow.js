// One workflow: its graph, its reviews and its steps.

import { post } from "../lib/api.js";
import { figure, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useGet } from "../lib/load.js";
import { spend } from "../lib/money.js";
import { go } from "../lib/route.js";
import { CardView } from "../parts/cards.js";
import { Button, Dialog, Opener } from "../parts/controls.js";
import { Arguments, Badge, PageHead, Panel, Show, TaskLink } from "../parts/display.js";
import { CreditsField, useFields } from "../parts/fields.js";
import { Graph } from "../parts/graph.js";
import { Table } from "../parts/table.js";

/** @type {Column<Step>[]} */
const STEPS = [
  { title: "Step", cell: (step) => html`<${TaskLink} id=${step.task}>${step.name}<//>` },
  { title: "By", cell: (step) => step.agent ?? words(step.kind) },
  { title: "State", cell: (step) => html`<${Badge} state=${step.state} />` },
  {
    title: "Result, or what it is asked",
    cell: (step) => html`<span class="typed">${step.reason ?? step.summary ?? step.prompt}</span>`,
  },
];

/** @param {WorkflowRun} run */
const creditsOf = ({ credits_spent, limits, added_budget }) => ({
  spent: credits_spent,
  budget: limits.budget && limits.budget + added_budget,
});

/** @param {{hash: string}} props */
export function Workflow({ hash }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/workflows/${hash}`;
  /** @type {Loaded<WorkflowGraph>} */
  const loaded = useGet(address, of("workflow", "task"));
  const cards =
    /** @type {Loaded<Bar>} */ (useGet(loaded.data?.task ? `/v1/tasks/${loaded.data.task}` : null, of("task"))).data
      ?.cards ?? [];
  /** @param {string} action */
  const button = (action) => {
    if (action === "resume") return html`<${Opener} tone="primary" dialog=${Resume} with=${{ address }}>Resume<//>`;
    const looks = action === "cancel" ? { confirm: "Cancel this workflow?" } : { tone: "primary" };
    return html`
      <${Button} key=${action} ...${looks} act=${() => post(`${address}/${action}`)}>
        ${action === "cancel" ? "Cancel workflow" : words(action)}
      <//>`;
  };
  /** A plan runs once, so this makes a new one, which waits for its own approval. */
  const again = async () => {
    const label = `Again, ${new Date().toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" })}`;
    go(link(`plans/workflows/${(await post(`${address}/again`, { label })).hash}`));
  };
  /** @param {WorkflowGraph} run */
  const actions = (run) => [run.actions.map(button), run.ended_at && html`<${Button} act=${again}>Run again<//>`];
  /** @param {WorkflowGraph} run */
  const show = (run) => html`
    <${PageHead} title=${run.name} note=${[run.description, run.label].filter(Boolean).join(" · ")}
      actions=${mayEdit && actions(run)} />
    <section class="panel">
      <header>
        <${Badge} state=${run.status} />
        <span class="muted">${spend(creditsOf(run))} · plan <code>${hash.slice(0, 12)}</code></span>
      </header>
      ${run.failure && html`<p class="failure">${run.failure}</p>`}
      <${Graph} steps=${run.steps} />
    </section>
    ${cards.map((card) => html`<${CardView} key=${card.id} card=${card} mayAnswer=${mayEdit} />`)}
    <${Panel} title="Steps"><${Table} label="Steps" rows=${run.steps} columns=${STEPS} /><//>
    ${Object.keys(run.inputs).length > 0 && html`<${Panel} title="Inputs"><${Arguments} value=${run.inputs} /><//>`}`;
  return html`<div class="page"><${Show} of=${loaded} show=${show} /></div>`;
}

/** @param {{address: string, close: () => void}} props */
function Resume({ address, close }) {
  const { values, bind } = useFields({});
  return html`
    <${Dialog} title="Resume the workflow" submit="Resume"
      act=${() => post(`${address}/resume`, { add_budget: figure(values.credits) })} close=${close}>
      <${CreditsField} label="Add to the budget" hint="Steps that succeeded are not repeated."
        ...${bind("credits")} />
    <//>`;
}
