// Caps on requests and credits, and the project's default budget and delegation switch.

import { useState } from "preact/hooks";
import { request, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { costs, polled, useLoad } from "../../lib/load.js";
import { money } from "../../lib/money.js";
import { Cap } from "../../parts/cap.js";
import { Button, Form } from "../../parts/controls.js";
import { Panel, Show } from "../../parts/display.js";
import { CreditsField } from "../../parts/fields.js";

/** A project's cap is listed only once it is set. Until then, the month's report gives its use.
 * @param {string} project */
async function readCaps(project) {
  /** @type {Api["CapUsePage"]} */
  const { items } = await request("/v1/caps?limit=1000");
  const unset = async () => {
    /** @type {Api["SpendReport"]} */
    const { from, total } = await request(`/v1/spend?project=${project}`);
    return { period: from.slice(0, 7), used: total.credits };
  };
  return {
    own: items.find((cap) => cap.project === project) ?? (await unset()),
    workspace: items.filter((cap) => !cap.project),
  };
}

function DefaultBudget() {
  const { project, path, isAdmin } = useDesk();
  const [typed, setValue] = useState(/** @type {string | undefined} */ (undefined));
  const value = typed ?? project.default_budget;
  const save = () => write("PATCH", path, { default_budget: Number(value) }).then(() => setValue(undefined));
  const form = html`
    <${Form} inline act=${save} submit="Save" tone="">
      <${CreditsField} label="Budget" required value=${value} set=${setValue} />
    <//>`;
  return html`
    <${Panel} title="Default budget">
      <p role="status">
        Each chat reply, plan run and task that a model starts may spend ${money(project.default_budget)}.
      </p>
      ${isAdmin && form}
    <//>`;
}

export function Caps() {
  const { project, path, isAdmin } = useDesk();
  /** @type {(address: string, key: string) => false | ((limit: number | null) => unknown)} */
  const saves = (address, key) => isAdmin && ((limit) => write("PATCH", address, { [key]: limit }));
  /** @param {CapUse} cap */
  const ofWorkspace = (cap) => {
    const isDaily = cap.kind === "daily_requests";
    const title = `${isDaily ? "Model requests a day" : "Credits a month"}, in the workspace`;
    const save = saves("/v1/workspace", isDaily ? "daily_requests" : "monthly_cap");
    return html`<${Cap} title=${title} cap=${cap} save=${save} />`;
  };
  const toggle = () => write("PATCH", path, { delegation: !project.delegation });
  const button = isAdmin && html`<${Button} act=${toggle}>${project.delegation ? "Turn off" : "Turn on"}<//>`;
  const delegation = project.delegation
    ? "Tasks may start child tasks, and workflows may run."
    : "New child tasks and workflow runs are refused.";
  /** @param {{own: CapUse, workspace: CapUse[]}} caps */
  const show = ({ own, workspace }) => html`
    <div class="columns">
      <${DefaultBudget} />
      <${Cap} title="Credits a month, in this project" cap=${own} save=${saves(path, "monthly_cap")} />
      ${workspace.map(ofWorkspace)}
      <${Panel} title="Delegation and workflows" actions=${button}><p>${delegation}</p><//>
    </div>`;
  return html`<${Show} of=${useLoad(project.name, () => readCaps(project.name), polled(costs))} show=${show} />`;
}
