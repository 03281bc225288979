// Caps on requests and credits, and the project's delegation switch.

import { useState } from "preact/hooks";
import { write } from "../../lib/api.js";
import { figure, number } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { useGet } from "../../lib/load.js";
import { Button, Field, Form } from "../../parts/controls.js";
import { Gauge, Panel, Show } from "../../parts/display.js";

/** @param {{cap: Json}} props */
function Cap({ cap: { kind, project, period, limit, used } }) {
  const { me, path, isAdmin } = useDesk();
  const [value, setValue] = useState(limit);
  const isDaily = kind === "daily_requests";
  const title = isDaily ? "Model requests a day, in the workspace" : `Credits a month, in ${project ? "this project" : "the workspace"}`;
  const act = () => write("PATCH", project ? path : "/v1/workspace", { [isDaily ? "daily_requests" : "monthly_cap"]: figure(value) ?? null });
  return html`
    <${Panel} title=${title}>
      <p>${number(used)}${limit != null && ` of ${number(limit)}`} used in ${period}. ${limit == null ? "There is no cap." : "At the cap, tasks pause."}</p>
      ${limit != null && html`<${Gauge} label=${title} value=${used} most=${limit} />`}
      ${isAdmin && (project || me.owner) && html`
        <${Form} inline act=${act} submit="Save" tone=""><${Field} label="Cap" type="number" min="0" placeholder="None" value=${value} set=${setValue} /><//>`}
    <//>`;
}

export function Caps() {
  const { project, path, isAdmin } = useDesk();
  const applies = (/** @type {Json} */ cap) => !cap.automation && (!cap.project || cap.project === project.name);
  const show = (/** @type {Json} */ { items }) => items.filter(applies).map((/** @type {Json} */ cap) => html`<${Cap} cap=${cap} />`);
  const toggle = () => write("PATCH", path, { delegation: !project.delegation });
  return html`
    <div class="columns">
      <${Show} of=${useGet("/v1/caps", (event) => event.type === "call_settled")} show=${show} />
      <${Panel} title="Delegation and workflows" actions=${isAdmin && html`<${Button} act=${toggle}>${project.delegation ? "Turn off" : "Turn on"}<//>`}>
        <p>${project.delegation ? "Tasks may start child tasks, and workflows may run." : "New child tasks and workflow runs are refused."}</p>
      <//>
    </div>`;
}
