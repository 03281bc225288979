// One automation: its definition, its receipts, its monthly cap, and why it did or did not fire.

import { useState } from "preact/hooks";
import { post, request, withQuery, write } from "../lib/api.js";
import { startOf, targetOf } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { costs, of, polled, useGet, useList } from "../lib/load.js";
import { money } from "../lib/money.js";
import { go } from "../lib/route.js";
import { Cap } from "../parts/cap.js";
import { Button, Form, Opener } from "../parts/controls.js";
import { Badge, PageHead, Panel, Show, TaskLink, toneOf, When } from "../parts/display.js";
import { Field, useFields } from "../parts/fields.js";
import { FiringCharts } from "../parts/price_chart.js";
import { Rehearsal } from "../parts/rehearsal.js";
import { Listing } from "../parts/table.js";
import { GiveTask } from "../parts/task_dialog.js";
import { RerunDialog } from "./reruns.js";

const FIRINGS_CHARTED = 10_000;
/** Its health also turns on its target, its watchlist, prices and the clock. */
export const changesHealth = polled(of("automation", "project", "agent", "channel"));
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

/** It is green only if it can fire. @param {{automation: Automation}} props */
export function State({ automation: { enabled, health } }) {
  if (!enabled || health === "ok") return html`<${Badge} state=${enabled ? "on" : "off"} />`;
  return html`<${Badge} state=${health}>${health === "failing" ? "On, but cannot fire" : "On, but may stay quiet"}<//>`;
}

/** @param {{automation: Automation}} props */
const Problems = ({ automation: { health, problems } }) =>
  problems.length > 0 &&
  html`
    <section class="panel standing ${toneOf(health)}" role="status">
      ${problems.map((problem) => html`<strong>${problem}</strong>`)}
    </section>`;

/** @param {Firing} receipt */
const ran = ({ outcome }) =>
  outcome === "fired" ? "Its task has started." : "It is queued, and starts once the agent is free.";

/** @param {{automation: Automation}} props */
export function Controls({ automation: { name, enabled } }) {
  const address = `${useDesk().path}/automations/${name}`;
  return html`
    <div class="actions">
      <${Button} act=${() => post(`${address}/run`)} done=${ran}>Run now<//>
      <${Button} act=${() => write("PATCH", address, { enabled: !enabled })}>${enabled ? "Turn off" : "Turn on"}<//>
    </div>`;
}

/** @param {{name: string}} props */
export function AutomationPage({ name }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/automations/${name}`;
  /** @type {Paged<Firing>} */
  const receipts = useList(`${address}/receipts?newest_first=true`, concerns, 50);
  const remove = () => write("DELETE", address).then(() => go(link("automations")));
  /** @param {Automation} automation */
  const actions = (automation) => html`
    <${Controls} automation=${automation} />
    <${Opener} dialog=${GiveTask} with=${{ saved: automation }}>Edit<//>
    ${automation.last_task && html`<${Opener} dialog=${RerunDialog} with=${{ automation: name }}>Rerun the last<//>`}
    <${Button} confirm="Remove this automation?" detail="Its tasks stay in the history." act=${remove}>Remove<//>`;
  /** @param {Automation} automation */
  const rehearsal = ({ trigger, budget }) => html`
    <${Panel} title="Rehearsal">
      <${Rehearsal} isSaved address="${address}/rehearse" draft=${{ trigger, budget }} />
    <//>`;
  /** @param {Automation} it */
  const show = (it) => html`
    <${PageHead} title=${it.label} actions=${mayEdit && actions(it)} />
    <${Problems} automation=${it} />
    <div class="columns wide-first">
      <div class="stack">
        <${Definition} automation=${it} />
        <${Panel} title="Receipts" actions=${html`<a href=${link(`tasks?automation=${name}`)}>Its tasks</a>`}>
          ${it.trigger && html`<${Charts} address=${address} trigger=${it.trigger} />`}
          <${Listing} of=${receipts} label="Receipts" columns=${RECEIPTS} empty="Nothing has set it off yet." />
        <//>
      </div>
      <div class="stack">
        <${WhyNot} address=${address} hasMany=${Boolean(it.trigger?.watchlist)} />
        ${it.trigger && rehearsal(it)}
        <${MonthlyCap} address="${address}/monthly-cap" />
      </div>
    </div>`;
  return html`<div class="page"><${Show} of=${useGet(address, changesHealth)} show=${show} /></div>`;
}

/** @param {{automation: Automation}} props */
function Definition({ automation: it }) {
  const next = nextTimes(it).map((at) => html`<${When} at=${at} />`);
  return html`
    <section class="panel">
      <dl>
        <dt>State</dt><dd><${State} automation=${it} /></dd>
        <dt>Starts</dt><dd>${startOf(it)}</dd>
        <dt>Goal</dt><dd class="typed">${it.goal}</dd>
        <dt>For</dt><dd>${targetOf(it)}, with the access of ${it.runner}</dd>
        <dt>Budget each time</dt><dd>${it.budget ? money(it.budget) : "No budget"}</dd>
        <dt>If it is busy</dt><dd>${it.when_busy === "queue" ? "It waits its turn" : "It is skipped"}</dd>
        <dt>Fired today</dt><dd>${firedToday(it)}${it.queued > 0 && `, with ${it.queued} queued`}</dd>
        ${next.length > 0 && html`<dt>Next, in your time</dt><dd class="times">${next}</dd>`}
      </dl>
    </section>`;
}

/** @param {{address: string, trigger: Trigger}} props */
function Charts({ address, trigger: { ticker, watchlist } }) {
  /** @type {Loaded<Api["Watchlist"]>} */
  const list = useGet(watchlist ? `${useDesk().path}/watchlists/${watchlist}` : null, of("project"));
  /** @type {Paged<Firing>} */
  const fired = useList(`${address}/receipts?outcome=fired&newest_first=true`, concerns, FIRINGS_CHARTED);
  const firings = fired.data?.filter((firing) => firing.ticker) ?? [];
  return html`<${FiringCharts} tickers=${ticker ? [ticker] : (list.data?.tickers ?? [])} firings=${firings} />`;
}

/** @param {{address: string, hasMany: boolean}} props */
function WhyNot({ address, hasMany }) {
  const { values, bind } = useFields({});
  const day = values.day || new Date().toLocaleDateString("sv");
  const at = values.time ? new Date(`${day}T${values.time}`).toISOString() : values.day;
  const question = withQuery(`${address}/why-not`, { at, ticker: values.ticker?.trim() });
  const [answer, setAnswer] = useState({ question: "", explanation: "" });
  const act = async () => setAnswer({ ...(await request(question)), question });
  return html`
    <${Panel} title="Why did this not fire?">
      <${Form} inline act=${act} submit="Explain" tone="">
        <${Field} label="On the day" type="date" ...${bind("day")} />
        <${Field} label="At, in your time" type="time" ...${bind("time")} />
        ${hasMany && html`<${Field} label="Ticker" placeholder="All" ...${bind("ticker")} />`}
      <//>
      ${answer.question === question && html`<p class="typed" role="status">${answer.explanation}</p>`}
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
