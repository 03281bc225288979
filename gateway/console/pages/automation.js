// One automation: its definition, its receipts, its monthly cap, and why it did or did not fire.

import { useState } from "preact/hooks";
import { ask, post, request, withQuery, write } from "../lib/api.js";
import { startOf, targetOf } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { costs, of, useGet, useList } from "../lib/load.js";
import { money } from "../lib/money.js";
import { go } from "../lib/route.js";
import { Cap } from "../parts/cap.js";
import { PriceChart } from "../parts/charts.js";
import { Button, Form, Opener } from "../parts/controls.js";
import { Badge, PageHead, Panel, Show, TaskLink, When } from "../parts/display.js";
import { Field, useFields } from "../parts/fields.js";
import { Rehearsal } from "../parts/rehearsal.js";
import { Listing } from "../parts/table.js";
import { GiveTask } from "../parts/task_dialog.js";

const concerns = of("automation");

/** @type {Column<Firing>[]} */
const RECEIPTS = [
  { title: "When", cell: (it) => html`<${When} at=${it.at} />` },
  { title: "Outcome", cell: (it) => html`<${Badge} state=${it.outcome} />` },
  { title: "Cause", cell: (it) => html`<${TaskLink} id=${it.task}>${it.cause}<//> <small>${it.detail}</small>` },
];

/** @param {Automation} automation */
export const firedToday = ({ fired_today, trigger }) =>
  `${fired_today}${trigger?.at_most ? ` of ${trigger.at_most}` : ""}`;

/** The server lists them also for an automation that is off. @param {Automation} automation */
export const nextTimes = ({ enabled, next_times }) => (enabled ? next_times : []);

/** @param {{automation: Automation}} props */
export function Controls({ automation: { name, enabled } }) {
  const address = `${useDesk().path}/automations/${name}`;
  return html`
    <div class="actions">
      <${Button} act=${() => post(`${address}/run`)}>Run now<//>
      <${Button} act=${() => write("PATCH", address, { enabled: !enabled })}>${enabled ? "Turn off" : "Turn on"}<//>
    </div>`;
}

/** @param {{name: string}} props */
export function AutomationPage({ name }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/automations/${name}`;
  /** @type {Paged<Firing>} */
  const receipts = useList(`${address}/receipts?newest_first=true`, concerns, 50);
  const fired = receipts.data?.filter((receipt) => receipt.outcome === "fired") ?? [];
  const remove = () => write("DELETE", address).then(() => go(link("automations")));
  /** @param {Automation} automation */
  const actions = (automation) => html`
    <${Controls} automation=${automation} />
    <${Opener} dialog=${GiveTask} with=${{ saved: automation }}>Edit<//>
    <${Button} confirm="Remove this automation?" detail="Its tasks stay in the history." act=${remove}>Remove<//>`;
  /** @param {Automation} it */
  const show = (it) => html`
    <${PageHead} title=${it.label} note=${startOf(it)} actions=${mayEdit && actions(it)} />
    <div class="columns wide-first">
      <div class="stack">
        <${Definition} automation=${it} />
        <${Panel} title="Receipts" actions=${html`<a href=${link(`tasks?automation=${name}`)}>Its tasks</a>`}>
          ${it.trigger?.ticker && html`<${PriceChart} ticker=${it.trigger.ticker} firings=${fired} />`}
          <${Listing} of=${receipts} label="Receipts" columns=${RECEIPTS} empty="Nothing has set it off yet." />
        <//>
      </div>
      <div class="stack">
        <${WhyNot} address=${address} />
        ${it.trigger && html`<${Rehearse} key=${it.starts} address=${address} ticker=${it.trigger.ticker} />`}
        <${MonthlyCap} address="${address}/monthly-cap" />
      </div>
    </div>`;
  return html`<div class="page"><${Show} of=${useGet(address, concerns)} show=${show} /></div>`;
}

/** @param {{automation: Automation}} props */
function Definition({ automation: it }) {
  const next = nextTimes(it).map((at) => html`<${When} at=${at} />`);
  return html`
    <section class="panel">
      <dl>
        <dt>State</dt><dd><${Badge} state=${it.enabled ? "on" : "off"} /></dd>
        <dt>Goal</dt><dd class="typed">${it.goal}</dd>
        <dt>For</dt><dd>${targetOf(it)}, with the access of ${it.runner}</dd>
        <dt>Budget each time</dt><dd>${it.budget ? money(it.budget) : "No budget"}</dd>
        <dt>Fired today</dt><dd>${firedToday(it)}${it.queued > 0 && `, with ${it.queued} queued`}</dd>
        ${next.length > 0 && html`<dt>Next, in your time</dt><dd class="times">${next}</dd>`}
      </dl>
    </section>`;
}

/** @param {{address: string}} props */
function WhyNot({ address }) {
  const { values, bind } = useFields({});
  const [answer, setAnswer] = useState(/** @type {{explanation: string} | null} */ (null));
  const act = async () => setAnswer(await request(withQuery(`${address}/why-not`, values)));
  return html`
    <${Panel} title="Why did this not fire?">
      <${Form} inline act=${act} submit="Explain" tone="">
        <${Field} label="On the day" type="date" ...${bind("at")} />
      <//>
      ${answer && html`<p class="typed" role="status">${answer.explanation}</p>`}
    <//>`;
}

/** @param {{address: string, ticker?: string}} props */
function Rehearse({ address, ticker }) {
  const [rehearsal, setRehearsal] = useState(/** @type {Rehearsed | null} */ (null));
  const act = async () => setRehearsal(await ask("POST", `${address}/rehearse`, {}));
  return html`
    <${Panel} title="Rehearsal" actions=${html`<${Button} act=${act}>Rehearse<//>`}>
      ${
        rehearsal
          ? html`<${Rehearsal} rehearsal=${rehearsal} ticker=${ticker} />`
          : html`<p class="muted">See when it would have fired. This costs nothing.</p>`
      }
    <//>`;
}

/** @param {{address: string}} props */
function MonthlyCap({ address }) {
  const { isAdmin } = useDesk();
  /** @param {number | null} limit */
  const save = (limit) => (limit === null ? write("DELETE", address) : write("PUT", address, { limit }));
  /** @param {CapUse} cap */
  const show = (cap) => html`<${Cap} title="Credits a month" cap=${cap} save=${isAdmin && save} />`;
  return html`<${Show} of=${useGet(address, costs)} show=${show} />`;
}
