// Agents: instructions, model, tool policy, spend cap and trading permission.

import { figure, words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useList } from "../../lib/load.js";
import { money } from "../../lib/money.js";
import { CreditsField, Field, named, useFields } from "../../parts/fields.js";
import { Collection, ItemDialog } from "./collection.js";

const POLICIES = named("allow", "ask", "deny");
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
  const { values, bind } = useFields({ instructions: "", tools: {}, trading: "off", ...saved });
  const models = /** @type {Paged<Model>} */ (useList("/v1/models", never)).data ?? [];
  const chosen = values.model ?? (models.find(({ name }) => name === "default") ?? models[0])?.name;
  const modelOptions = models.map(({ name, model }) => [name, name === model ? name : `${name} (${model})`]);
  const tools = /** @type {Paged<Tool>} */ (useList(`/v1/tools?project=${useDesk().project.name}`, never)).data ?? [];
  const body = () => {
    const { instructions, http, trading } = values;
    const [description, spend_cap] = [values.description || undefined, figure(values.spend_cap)];
    const model = chosen === "default" && saved?.model !== chosen ? undefined : chosen;
    return { instructions, description, model, tools: values.tools, http, spend_cap, trading };
  };
  /** @param {Tool} tool */
  const policy = ({ name, description, default_policy }) => {
    /** @param {string} value */
    const set = (value) => bind("tools").set({ ...values.tools, [name]: value || undefined });
    const options = [["", `Default (${words(default_policy)})`], ...POLICIES];
    return html`
      <${Field} label=${name} title=${description} options=${options} value=${values.tools[name]} set=${set} />`;
  };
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
      <details><summary>Which tools it may use</summary><div class="row">${tools.map(policy)}</div></details>
    <//>`;
}
