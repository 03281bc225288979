// The automations, and one of them with its receipts.

import { useState } from "preact/hooks";
import { ask, post, request, withQuery, write } from "../lib/api.js";
import { number } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useGet, useList } from "../lib/load.js";
import { go } from "../lib/route.js";
import { FiringsChart } from "../parts/charts.js";
import { Button, Field, Form, Opener, useFields } from "../parts/controls.js";
import { Badge, Listing, PageHead, Panel, Show, TaskLink, When } from "../parts/display.js";
import { GiveTask } from "../parts/task_dialog.js";
import { Rehearsal } from "../parts/trigger_editor.js";

const concerns = of("automation");

/** @param {Automation} automation */
const firedToday = ({ fired_today, trigger }) => `${fired_today}${trigger?.at_most ? ` of ${trigger.at_most}` : ""}`;

/** @param {{automation: Automation}} props */
function Controls({ automation: { name, enabled } }) {
  const { path, mayEdit } = useDesk();
  const address = `${path}/automations/${name}`;
  const runNow = async () => {
    const { outcome, detail } = await post(`${address}/run`);
    if (!["fired", "queued"].includes(outcome)) throw new Error(detail ?? `It was skipped: ${outcome}.`);
  };
  return mayEdit && html`
    <div class="actions">
      <${Button} act=${runNow}>Run now<//>
      <${Button} act=${() => write("PATCH", address, { enabled: !enabled })}>${enabled ? "Turn off" : "Turn on"}<//>
    </div>`;
}

/** @param {{rest: string[]}} props */
export const Automations = ({ rest: [name] }) => (name ? html`<${One} name=${name} />` : html`<${All} />`);

function All() {
  const { path, link, mayEdit } = useDesk();
  /** @type {Column<Automation>[]} */
  const columns = [
    { title: "Automation", cell: (it) => html`<a href=${link(`automations/${it.name}`)}>${it.label}</a><br /><small>${it.starts}</small>` },
    { title: "For", cell: (it) => it.agent ?? it.channel },
    { title: "State", cell: (it) => html`<${Badge} state=${it.enabled ? "on" : "off"} />` },
    { title: "Next", cell: (it) => html`<${When} at=${it.enabled ? it.next_times?.[0] : undefined} />` },
    { title: "Today", figure: true, cell: firedToday },
    { title: "Actions", figure: true, cell: (it) => html`<${Controls} automation=${it} />` },
  ];
  const open = (/** @type {() => void} */ close) => html`<${GiveTask} start="trigger" close=${close} />`;
  return html`
    <div class="page">
      <${PageHead} title="Automations" note="Tasks that start on a schedule, or when something happens."
        actions=${mayEdit && html`<${Opener} tone="primary" open=${open}>New automation<//>`} />
      <section class="panel">
        <${Listing} of=${useList(`${path}/automations`, concerns)} label="Automations" columns=${columns}
          empty="There is no automation yet. Try a morning briefing, or a note whenever a price moves 5 %." />
      </section>
    </div>`;
}

/** @type {Column<Json>[]} */
const RECEIPTS = [
  { title: "When", cell: (it) => html`<${When} at=${it.at} />` },
  { title: "Outcome", cell: (it) => html`<${Badge} state=${it.outcome} />` },
  { title: "Cause", cell: (it) => html`<${TaskLink} id=${it.task}>${it.cause}<//>${it.detail && html`<small>${it.detail}</small>`}` },
];

/** @param {{name: string}} props */
function One({ name }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/automations/${name}`;
  const receipts = useList(`${address}/receipts?newest_first=true`, concerns, 50);
  const [rehearsal, setRehearsal] = useState(null);
  const remove = () => write("DELETE", address).then(() => go(link("automations")));
  const fired = receipts.data?.filter((receipt) => receipt.outcome === "fired") ?? [];
  const show = (/** @type {Automation} */ it) => html`
    <${PageHead} title=${it.label} note=${it.starts} actions=${mayEdit && html`
      <${Controls} automation=${it} />
      <${Opener} open=${(/** @type {() => void} */ close) => html`<${GiveTask} saved=${it} close=${close} />`}>Edit<//>
      <${Button} confirm="Remove this automation?" detail="Its tasks stay in the history." act=${remove}>Remove<//>`} />
    <section class="panel">
      <dl>
        <dt>State</dt><dd><${Badge} state=${it.enabled ? "on" : "off"} /></dd>
        <dt>Goal</dt><dd class="typed">${it.goal}</dd>
        <dt>For</dt><dd>${it.agent ?? it.channel}, with the access of ${it.runner}</dd>
        <dt>Budget each time</dt><dd>${it.budget ? `${number(it.budget)} credits` : "None"}</dd>
        <dt>Fired today</dt><dd>${firedToday(it)}${it.queued > 0 && `, with ${it.queued} queued`}</dd>
        ${Boolean(it.next_times?.length) && html`<dt>Next times</dt><dd class="times">${it.next_times?.map((at) => html`<${When} at=${at} />`)}</dd>`}
      </dl>
    </section>
    <${Panel} title="Receipts" actions=${html`<a href=${link(`tasks?automation=${name}`)}>Its tasks</a>`}>
      ${it.trigger?.ticker && html`<${FiringsChart} ticker=${it.trigger.ticker} firings=${fired} />`}
      <${Listing} of=${receipts} label="Receipts" columns=${RECEIPTS} empty="It has decided nothing yet." />
    <//>
    <div class="columns">
      <${WhyNot} address=${address} />
      <${Panel} title="Rehearsal" actions=${html`<${Button} act=${async () => setRehearsal(await ask("POST", `${address}/rehearse`, {}))}>Rehearse<//>`}>
        ${rehearsal ? html`<${Rehearsal} rehearsal=${rehearsal} ticker=${it.trigger?.ticker} />` : html`<p class="muted">See when it would have fired. This costs nothing.</p>`}
      <//>
    </div>`;
  return html`<div class="page"><${Show} of=${useGet(address, concerns)} show=${show} /></div>`;
}

/** @param {{address: string}} props */
function WhyNot({ address }) {
  const { values, bind } = useFields({});
  const [answer, setAnswer] = useState(/** @type {Json | null} */ (null));
  const act = async () => setAnswer(await request(withQuery(`${address}/why-not`, values)));
  return html`
    <${Panel} title="Why did this not fire?">
      <${Form} inline act=${act} submit="Explain" tone=""><${Field} label="On the day" type="date" ...${bind("at")} /><//>
      <p class="typed" role="status">${answer?.explanation}</p>
    <//>`;
}
