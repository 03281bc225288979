// How the desk is running. Each figure leads to the tasks behind it.

import { withQuery } from "../../lib/api.js";
import { duration, latency, number, reason } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { anything, polled, useGet, useLatest } from "../../lib/load.js";
import { money } from "../../lib/money.js";
import { Badge, PageHead, Panel, Show, TaskLink, toneOf, When } from "../../parts/display.js";
import { Listing } from "../../parts/table.js";
import { STATES } from "../tasks.js";
import { DEFAULT_PERIOD, PeriodField } from "./period.js";
import { Costliest, CostReport, SpendByTask, SpendLink } from "./spend.js";
import { SpendChart } from "./spend_chart.js";

/** @typedef {{period: string, figures: OperationsFigures}} Props */

/** @type {Column<OperationsFigures["feeds"][0]>[]} */
const FEEDS = [
  { title: "Feed", cell: (it) => html`${it.name} <small>${it.detail}</small>` },
  { title: "State", cell: (it) => html`<${Badge} state=${it.silent ? "silent" : it.state} />` },
  { title: "Last heard", figure: true, cell: (it) => html`<${When} at=${it.last_heard} />` },
];

/** @template T @param {{title: string, rows?: T[], columns: Column<T>[], empty: string}} props */
const Figures = ({ title, rows, columns, empty }) => html`
  <${Panel} title=${title}><${Listing} of=${{ data: rows }} label=${title} columns=${columns} empty=${empty} /><//>`;

/** @param {Props} props */
function Tiles({ period, figures: { tasks_in_period: tasks = {} } }) {
  const { link } = useDesk();
  /** @param {string[]} state */
  const tile = ([state, label]) => html`
    <a class="tile ${tasks[state] ? toneOf(state) : "quiet"}" href=${link(withQuery("tasks", { state, period }))}>
      <b>${number(tasks[state] ?? 0)}</b>
      ${label}
    </a>`;
  return html`<div class="tiles">${STATES.map(tile)}</div>`;
}

/** @param {Props} props */
function Tables({ period, figures }) {
  const { link } = useDesk();
  /** @param {Json} filter @param {View} text */
  const toTasks = (filter, text) => html`<a href=${link(withQuery("tasks", filter))}>${text}</a>`;
  /** @type {Column<InboxItem>[]} */
  const waits = [
    { title: "Task", cell: (it) => html`<${TaskLink} id=${it.task}>${it.goal || "A reply in chat"}<//>` },
    { title: "Waiting", figure: true, cell: (it) => duration(Date.parse(figures.now) - Date.parse(it.since)) },
  ];
  /** @type {Column<[string, number]>[]} */
  const pauses = [
    { title: "Reason", cell: ([self_pause]) => toTasks({ self_pause, period }, reason(self_pause)) },
    { title: "Times", figure: true, cell: ([, times]) => number(times) },
  ];
  /** @type {Column<Api["FiringCount"]>[]} */
  const firings = [
    { title: "Automation", cell: (it) => html`<a href=${link(`automations/${it.automation}`)}>${it.automation}</a>` },
    {
      title: "Outcome",
      cell: ({ automation, outcome }) =>
        outcome === "fired" ? toTasks({ automation, started_in: period }, reason(outcome)) : reason(outcome),
    },
    { title: "Times", figure: true, cell: (it) => number(it.count) },
  ];
  /** @type {Column<OperationsFigures["models"][0]>[]} */
  const models = [
    { title: "Model", cell: (it) => html`<${SpendLink} period=${period} only="model:${it.model}">${it.model}<//>` },
    { title: "Calls", figure: true, cell: (it) => number(it.calls) },
    { title: "Errors", figure: true, cell: (it) => number(it.errors) },
    { title: "Median", figure: true, cell: (it) => latency(it.p50_ms) },
    { title: "95th percentile", figure: true, cell: (it) => latency(it.p95_ms) },
  ];
  return html`
    <${Figures} title="Longest waits" rows=${figures.longest_waits} columns=${waits}
      empty="Nothing waits for a person." />
    <${Figures} title="Self-pauses" rows=${Object.entries(figures.self_pauses)} columns=${pauses}
      empty="No task paused itself." />
    <${Figures} title="Firings and skips" rows=${figures.firings_by_automation} columns=${firings}
      empty="No automation decided anything." />
    <${Figures} title="Models" rows=${figures.models} columns=${models} empty="No model was called." />`;
}

/** @param {{figures: OperationsFigures}} props */
function Health({ figures: { feeds, nodes, projections } }) {
  const unreadable = Object.keys(projections.unreadable).join(", ");
  return html`
    <${Panel} title="Feeds and nodes">
      <${Listing} of=${{ data: feeds }} label="Feeds" columns=${FEEDS} empty="No live feed is configured." />
      <dl>
        <dt>Nodes</dt><dd>${nodes}</dd>
        <dt>Projection lag</dt><dd>${number(projections.lag)} records</dd>
      </dl>
      ${unreadable && html`<p class="failure">These streams cannot be read: ${unreadable}.</p>`}
    <//>`;
}

/** @param {{query: URLSearchParams}} props */
function Overview({ query }) {
  const { period = DEFAULT_PERIOD, by } = Object.fromEntries(query);
  const address = withQuery("/v1/operations", { project: useDesk().project.name, period });
  /** @type {Loaded<OperationsFigures>} */
  const loaded = useLatest(useGet(address, polled(anything)));
  /** @param {OperationsFigures} figures */
  const show = (figures) => {
    const total = money(figures.spend.reduce((sum, hour) => sum + hour.credits, 0));
    return html`
      <${Tiles} period=${period} figures=${figures} />
      <${Panel} title="Spend" actions=${html`<${SpendLink} period=${period}><b>${total}</b><//>`}>
        <${SpendChart} period=${period} figures=${figures} />
      <//>
      <div class="columns">
        <${Costliest} period=${period} />
        <${CostReport} period=${period} by=${by} />
        <${Tables} period=${period} figures=${figures} />
        <${Health} figures=${figures} />
      </div>`;
  };
  const note = loaded.data && html`Since <${When} at=${loaded.data.since} />, with all that is still open`;
  return html`
    <div class="page">
      <${PageHead} title="Operations" note=${note} actions=${html`<${PeriodField} period=${period} />`} />
      <${Show} of=${loaded} show=${show} />
    </div>`;
}

/** @param {{rest: string[], query: URLSearchParams}} props */
export const Operations = ({ rest: [page], query }) =>
  html`<${page === "spend" ? SpendByTask : Overview} query=${query} />`;
