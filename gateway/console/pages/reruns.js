// Running finished tasks again, and a rerun beside its original.

import { post } from "../lib/api.js";
import { count, figure, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, of, useGet, useList } from "../lib/load.js";
import { money } from "../lib/money.js";
import { go } from "../lib/route.js";
import { Dialog, Opener } from "../parts/controls.js";
import { Difference } from "../parts/difference.js";
import { Badge, Panel, Show, TaskLink, When } from "../parts/display.js";
import { CreditsField, Field, useFields } from "../parts/fields.js";
import { Table } from "../parts/table.js";

const ENDED = ["done", "stuck", "stopped", "budget_used", "needs_call"];

/** Reruns the `task`, or the last firings of the `automation`.
 * @param {{task?: string, automation?: string, close: () => void}} props */
export function RerunDialog({ task, automation, close }) {
  const { project, path, link } = useDesk();
  const { values, bind } = useFields({ budget: project.default_budget, last: 5 });
  const models = /** @type {Paged<Model>} */ (useList("/v1/models", never)).data ?? [];
  const act = async () => {
    const [model, instructions, goal] = ["model", "instructions", "goal"].map(
      (name) => values[name]?.trim() || undefined,
    );
    const address = task ? `/v1/tasks/${task}/rerun` : `${path}/automations/${automation}/rerun?last=${values.last}`;
    const started = await post(address, { model, instructions, goal, budget: figure(values.budget) });
    go(link(task ? `tasks/${started.id}` : `tasks?automation=${automation}`));
  };
  return html`
    <${Dialog} title="Run it again" submit="Rerun" act=${act} close=${close}>
      <p class="muted">It sees what its original saw, has no outside effect, and publishes nothing.</p>
      <div class="row">
        ${
          automation &&
          html`
          <${Field} label="Last firings" type="number" min="1" max="20" required ...${bind("last")} />`
        }
        <${Field} label="Model" options=${[["", "As the agent has it"], ...models.map(({ name }) => [name])]}
          ...${bind("model")} />
        <${CreditsField} label=${task ? "Budget" : "Budget for each"} required ...${bind("budget")} />
      </div>
      <${Field} label="Instructions" rows=${4} placeholder="Those of the agent, or of the lead"
        ...${bind("instructions")} />
      <${Field} label="Goal" rows=${2} placeholder="As it was" ...${bind("goal")} />
    <//>`;
}

/** @param {{bar: Bar}} props */
export const RerunButton = ({ bar: { id, kind, state, parent } }) =>
  useDesk().mayEdit &&
  ["goal", "team"].includes(kind) &&
  ENDED.includes(state) &&
  !parent &&
  html`<${Opener} dialog=${RerunDialog} with=${{ task: id }}>Run it again<//>`;

/** @param {{bar: Bar}} props */
export function Reruns({ bar }) {
  const reruns = /** @type {Paged<Bar>} */ (useList(`/v1/tasks/${bar.id}/reruns`, of("task"), 20)).data ?? [];
  /** @param {Bar} rerun */
  const item = ({ id, state, label, started_at, credits }) => html`
    <li class="times">
      <${TaskLink} id=${id}>Rerun of <${When} at=${started_at} /><//><${Badge} state=${state}>${label}<//>
        ${money(credits.spent)}
    </li>`;
  return reruns.length > 0 && html`<${Panel} title="Reruns"><ul class="plain">${reruns.map(item)}</ul><//>`;
}

/** @type {Record<string, (run: Api["ComparedRun"]) => View>} */
const MEASURES = {
  State: (run) => words(run.state),
  Goal: (run) => html`<${TaskLink} id=${run.task}>${run.goal}<//>`,
  Model: (run) => run.model ?? "–",
  Steps: (run) => count(run.steps, "step"),
  Cost: (run) => money(run.cost),
};

/** @param {{bar: Bar}} props */
export function Comparison({ bar }) {
  /** @param {Api["RunComparison"]} comparison */
  const show = ({ original, rerun, difference }) => {
    /** @type {Column<{name: string}>[]} */
    const columns = [
      { title: "Run", cell: ({ name }) => name },
      { title: "Original", cell: ({ name }) => MEASURES[name](original) },
      { title: "Rerun", cell: ({ name }) => MEASURES[name](rerun) },
    ];
    const rows = Object.keys(MEASURES).map((name) => ({ name }));
    return html`
      <section class="panel"><${Table} label="Both runs" rows=${rows} columns=${columns} /></section>
      ${
        ENDED.includes(rerun.state) &&
        html`
        <${Difference} difference=${difference} names=${["Original", "Rerun"]} />`
      }`;
  };
  return html`<${Show} of=${useGet(`/v1/tasks/${bar.id}/comparison`, ({ stream }) => stream.endsWith(bar.id))}
    show=${show} />`;
}
