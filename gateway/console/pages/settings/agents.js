// Agents: instructions, model, tool policy, spend cap and trading permission.

import { count, figure } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useList } from "../../lib/load.js";
import { money } from "../../lib/money.js";
import { CreditsField, Field, named, useFields } from "../../parts/fields.js";
import { HttpRules, rulesToEdit, rulesToSave, ToolPolicies } from "./agent_access.js";
import { Collection, ItemDialog } from "./collection.js";

const TRADING = named("off", "advise", "act");

/** @type {Column<Session>[]} */
const COLUMNS = [
  { title: "Instructions", cell: (agent) => html`<span class="clamp">${agent.instructions}</span>` },
  { title: "Model", cell: (agent) => agent.model ?? "default" },
  { title: "Spend cap", figure: true, cell: (agent) => (agent.spend_cap ? money(agent.spend_cap) : "None") },
];

export const Agents = () => html`
  <${Collection} title="Agents" kind="agents" noun="agent" empty="There is no agent yet." mayChange=${useDesk().isAdmin}
    columns=${COLUMNS} dialog=${AgentDialog} />`;

/** @param {{saved?: Session, close: () => void}} props */
export function AgentDialog({ saved, close }) {
  const { values, bind } = useFields({
    instructions: "",
    tools: {},
    trading: "off",
    ...saved,
    http: rulesToEdit(saved?.http),
  });
  const models = /** @type {Paged<Model>} */ (useList("/v1/models", never)).data ?? [];
  const chosen = values.model ?? (models.find(({ name }) => name === "default") ?? models[0])?.name;
  const modelOptions = models.map(({ name, model }) => [name, name === model ? name : `${name} (${model})`]);
  const body = () => {
    const { instructions, tools, trading } = values;
    const [description, spend_cap] = [values.description || undefined, figure(values.spend_cap)];
    const model = chosen === "default" && saved?.model !== chosen ? undefined : chosen;
    return { instructions, description, model, tools, http: rulesToSave(values.http), spend_cap, trading };
  };
  const own = Object.values(values.tools).filter(Boolean).length;
  const access = html`
    <details>
      <summary>Which tools it may use <small>
        ${count(own, "setting")}, ${count(values.http.length, "HTTP rule")}</small></summary>
      <${ToolPolicies} rules=${values.http.length} ...${bind("tools")} />
      <${HttpRules} ...${bind("http")} />
    </details>`;
  return html`
    <${ItemDialog} kind="agents" noun="agent" saved=${saved} name=${bind("name")} body=${body} maps=${["tools"]}
      close=${close}>
      <${Field} label="Instructions" rows=${5} placeholder="You research listed companies, and cite your sources."
        ...${bind("instructions")} />
      <${Field} label="Description" hint="Optional. In a team, it tells the lead what this agent is good at."
        ...${bind("description")} />
      <div class="row">
        <${Field} label="Model" options=${modelOptions} ...${bind("model")} value=${chosen} />
        <${CreditsField} label="Spend cap" placeholder="None" hint="For each turn." ...${bind("spend_cap")} />
        <${Field} label="Make trading decisions" options=${TRADING} hint="Unless off: no tools, no tasks."
          ...${bind("trading")} />
      </div>
      ${
        values.trading === "off"
          ? access
          : html`
        <p class="muted">It may make trading decisions, so it has no tools.</p>`
      }
    <//>`;
}
