// How the desk is running. Each figure leads to the tasks behind it.

import { useState } from "preact/hooks";
import { withQuery } from "../lib/api.js";
import { duration, latency, number, reason } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { costs, useGet } from "../lib/load.js";
import { amount, money } from "../lib/money.js";
import { SpendChart } from "../parts/charts.js";
import { Badge, PageHead, Panel, Show, TaskLink, toneOf, When } from "../parts/display.js";
import { Field, named } from "../parts/fields.js";
import { Listing } from "../parts/table.js";
import { STATES } from "./tasks.js";

const PERIODS = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];
const DIMENSIONS = [
  ...named("agent", "person", "model"),
  ["provider_model", "Model that answered"],
  ...named("automation", "ticker", "day"),
];
/** The filter of the task list that goes with each dimension. @type {Record<string, string>} */
const FILTERS = { agent: "agent", person: "runner", automation: "automation", ticker: "ticker" };

/** @type {Column<OperationsFigures["models"][0]>[]} */
const MODELS = [
  { title: "Model", cell: (it) => it.model },
  { title: "Calls", figure: true, cell: (it) => number(it.calls) },
  { title: "Errors", figure: true, cell: (it) => number(it.errors) },
  { title: "Median", figure: true, cell: (it) => latency(it.p50_ms) },
  { title: "95th percentile", figure: true, cell: (it) => latency(it.p95_ms) },
];
/** @type {Column<OperationsFigures["feeds"][0]>[]} */
const FEEDS = [
  { title: "Feed", cell: (it) => html`${it.name} <small>${it.detail}</small>` },
  { title: "State", cell: (it) => html`<${Badge} state=${it.silent ? "silent" : it.state} />` },
  { title: "Last heard", figure: true, cell: (it) => html`<${When} at=${it.last_heard} />` },
];

/** @param {{title: string, counts: Record<string, number>, to: (name: string) => string, empty: string}} props */
function Counts({ title, counts, to, empty }) {
  /** @type {Column<[string, number]>[]} */
  const columns = [
    { title: "Reason", cell: ([name]) => html`<a href=${to(name)}>${reason(name)}</a>` },
    { title: "Times", figure: true, cell: ([, times]) => number(times) },
  ];
  const rows = Object.entries(counts).filter(([, times]) => times > 0);
  return html`
    <${Panel} title=${title}><${Listing} of=${{ data: rows }} label=${title} columns=${columns} empty=${empty} /><//>`;
}

/** @param {{since: string}} props */
function Spend({ since }) {
  const { project, link } = useDesk();
  const [by, setBy] = useState("agent");
  const query = { project: project.name, from: since.slice(0, 10), by };
  /** @type {Loaded<Api["SpendReport"]>} */
  const { data, error } = useGet(withQuery("/v1/spend", query), costs);
  /** @param {SpendRow} row */
  const name = (row) => {
    const value = row.key[by];
    return value && FILTERS[by]
      ? html`<a href=${link(withQuery("tasks", { [FILTERS[by]]: value }))}>${value}</a>`
      : value || "None";
  };
  /** @type {Column<SpendRow>[]} */
  const columns = [
    { title: Object.fromEntries(DIMENSIONS)[by], cell: name },
    { title: "Calls", figure: true, cell: (row) => number(row.calls) },
    { title: "Credits", figure: true, cell: (row) => amount(row.credits) },
  ];
  const actions = html`
    <${Field} label="By" options=${DIMENSIONS} value=${by} set=${setBy} />
    <a href=${withQuery("/v1/spend.csv", query)} download>CSV</a>`;
  return html`
    <${Panel} title="Cost report" actions=${actions}>
      <${Listing} of=${{ data: data?.rows, error }} label="Cost report" columns=${columns} empty="Nothing was spent." />
    <//>`;
}

export function Operations() {
  const { project, link } = useDesk();
  const [period, setPeriod] = useState("24h");
  /** @param {OperationsFigures} figures */
  const show = (figures) => {
    const { tasks, spend, since, now, projections } = figures;
    /** @type {Column<InboxItem>[]} */
    const waits = [
      { title: "Task", cell: (it) => html`<${TaskLink} id=${it.task}>${it.goal || "A reply in chat"}<//>` },
      { title: "Waiting", figure: true, cell: (it) => duration(Date.parse(now) - Date.parse(it.since)) },
    ];
    const total = spend.reduce((sum, hour) => sum + hour.credits, 0);
    const unreadable = Object.keys(projections.unreadable).join(", ");
    /** @param {string} name */
    const pausedFor = (name) => link(`tasks?pause_reason=${name}`);
    return html`
      <div class="tiles">
        ${STATES.map(
          ([state, label]) => html`
            <a class="tile ${tasks[state] ? toneOf(state) : "quiet"}" href=${link(`tasks?state=${state}`)}>
              <b>${number(tasks[state] ?? 0)}</b>
              ${label}
            </a>`,
        )}
      </div>
      <${Panel} title="Spend" actions=${html`<b>${money(total)}</b>`}>
        <${SpendChart} hours=${spend} since=${since} now=${now} />
      <//>
      <div class="columns">
        <${Panel} title="Longest waits">
          <${Listing} of=${{ data: figures.longest_waits }} label="Longest waits" columns=${waits}
            empty="Nothing waits for a person." />
        <//>
        <${Spend} since=${since} />
        <${Counts} title="Self-pauses" counts=${figures.self_pauses} to=${pausedFor} empty="No task paused itself." />
        <${Counts} title="Firings and skips" counts=${figures.firings} to=${() => link("automations")}
          empty="No automation decided anything." />
        <${Panel} title="Models">
          <${Listing} of=${{ data: figures.models }} label="Models" columns=${MODELS} empty="No model was called." />
        <//>
        <${Panel} title="Feeds and nodes">
          <${Listing} of=${{ data: figures.feeds }} label="Feeds" columns=${FEEDS}
            empty="No live feed is configured." />
          <dl>
            <dt>Nodes</dt>
            <dd>${figures.nodes}</dd>
            <dt>Projection lag</dt>
            <dd>${number(projections.lag)} records</dd>
          </dl>
          ${unreadable && html`<p class="failure">These streams cannot be read: ${unreadable}.</p>`}
        <//>
      </div>`;
  };
  return html`
    <div class="page">
      <${PageHead} title="Operations"
        actions=${html`<${Field} label="Period" options=${PERIODS} value=${period} set=${setPeriod} />`} />
      <${Show} of=${useGet(withQuery("/v1/operations", { project: project.name, period }))} show=${show} />
    </div>`;
}
