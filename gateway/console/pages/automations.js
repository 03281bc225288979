// The automations.

import { startOf, targetOf } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { useList } from "../lib/load.js";
import { Opener } from "../parts/controls.js";
import { PageHead, When } from "../parts/display.js";
import { Listing } from "../parts/table.js";
import { GiveTask } from "../parts/task_dialog.js";
import { AutomationPage, changesHealth, Controls, firedToday, nextTimes, State } from "./automation.js";

/** @param {{rest: string[]}} props */
export const Automations = ({ rest: [name] }) => (name ? html`<${AutomationPage} name=${name} />` : html`<${All} />`);

function All() {
  const { path, link, mayEdit } = useDesk();
  /** @type {Column<Automation>[]} */
  const columns = [
    {
      title: "Automation",
      cell: (it) => html`<a href=${link(`automations/${it.name}`)}>${it.label}</a><br /><small>${startOf(it)}</small>`,
    },
    { title: "For", cell: targetOf },
    { title: "State", cell: (it) => html`<${State} automation=${it} /><small class="clamp">${it.problems[0]}</small>` },
    { title: "Next, in your time", cell: (it) => html`<${When} at=${nextTimes(it)[0]} />` },
    { title: "Today", figure: true, cell: firedToday },
  ];
  if (mayEdit) columns.push({ title: "Actions", figure: true, cell: (it) => html`<${Controls} automation=${it} />` });
  const add = html`<${Opener} tone="primary" dialog=${GiveTask} with=${{ start: "trigger" }}>New automation<//>`;
  return html`
    <div class="page">
      <${PageHead} title="Automations" note="Tasks that start on a schedule, or when something happens."
        actions=${mayEdit && add} />
      <section class="panel">
        <${Listing} of=${useList(`${path}/automations`, changesHealth)} label="Automations" columns=${columns}
          empty="There is no automation yet. Try a morning briefing, or a note whenever a price moves 5 %." />
      </section>
    </div>`;
}
