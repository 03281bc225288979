// What was spent. Each row leads to the tasks that spent it.

import { sessionPath, withQuery } from "../../lib/api.js";
import { count, number, sessionName } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { costs, polled, useGet } from "../../lib/load.js";
import { amount, money } from "../../lib/money.js";
import { setQuery } from "../../lib/route.js";
import { PageHead, Panel, TaskLink } from "../../parts/display.js";
import { Field, named } from "../../parts/fields.js";
import { Listing } from "../../parts/table.js";
import { DEFAULT_PERIOD, PeriodField } from "./period.js";

const DIMENSIONS = [
  ...named("agent", "channel", "person", "model"),
  ["provider_model", "Model that answered"],
  ...named("automation", "ticker", "day"),
];
const TITLES = new Map(DIMENSIONS.map(([by, title]) => [by, title]));
const [ROWS_SHOWN, COSTLIEST_SHOWN] = [200, 5];

/** @type {Column<SpendRow>[]} */
const FIGURES = [
  { title: "Calls", figure: true, cell: (row) => number(row.calls) },
  { title: "Credits", figure: true, cell: (row) => amount(row.credits) },
];

/** A report whose days are the reader's. @param {Json} wanted @param {number} [top] @param {boolean} [isWanted] */
export function useSpend(wanted, top, isWanted = true) {
  const time_zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const query = { project: useDesk().project.name, time_zone, ...wanted };
  /** @type {Loaded<Api["SpendReport"]>} */
  const { data, error } = useGet(isWanted ? withQuery("/v1/spend", { ...query, top }) : null, polled(costs));
  const csv = html`<a href=${withQuery("/v1/spend.csv", query)} download>CSV</a>`;
  const rest = data?.rows_left_out ? `The CSV also has ${count(data.rows_left_out, "cheaper row")}.` : null;
  return { rows: { data: data?.rows, error }, total: data?.total, csv, rest: rest && html`<small>${rest}</small>` };
}

/** Leads to the tasks behind a figure. `only` is such as `agent:analyst`.
 * @param {{period: string, only?: string, children: View}} props */
export const SpendLink = ({ period, only, children }) =>
  html`<a href=${useDesk().link(withQuery("operations/spend", { period, only }))}>${children}</a>`;

/** @param {{period: string, by?: string}} props */
export function CostReport({ period, by = "agent" }) {
  const { rows, csv, rest } = useSpend({ period, by }, by === "day" ? undefined : ROWS_SHOWN);
  /** @param {SpendRow} row */
  const name = ({ key }) => html`<${SpendLink} period=${period} only="${by}:${key[by] ?? ""}">${key[by] ?? "None"}<//>`;
  const columns = [{ title: TITLES.get(by) ?? by, cell: name }, ...FIGURES];
  /** @param {string} by */
  const set = (by) => setQuery({ by });
  return html`
    <${Panel} title="Cost report" actions=${html`
      <${Field} label="By" options=${DIMENSIONS} value=${by} set=${set} />${csv}`}>
      <${Listing} of=${rows} label="Cost report" columns=${columns} empty="Nothing was spent." />${rest}
    <//>`;
}

/** @type {Column<SpendRow>} */
const TASK = {
  title: "Task",
  cell: ({ key, goal, session }) =>
    html`<${TaskLink} id=${key.task}>${goal ?? `Replies in chat${session ? `, ${sessionName(session)}` : ""}`}<//>`,
};

/** @param {{period: string}} props */
export function Costliest({ period }) {
  const { rows } = useSpend({ period, by: "task" }, COSTLIEST_SHOWN);
  return html`
    <${Panel} title="Costliest tasks" actions=${html`<${SpendLink} period=${period}>All<//>`}>
      <${Listing} of=${rows} label="Costliest tasks" columns=${[TASK, FIGURES[1]]} empty="Nothing was spent." />
    <//>`;
}

/** The tasks behind one figure, each with its part of that. @param {{query: URLSearchParams}} props */
export function SpendByTask({ query }) {
  const { link } = useDesk();
  const { period = DEFAULT_PERIOD, only } = Object.fromEntries(query);
  const { rows, total, csv, rest } = useSpend({ period, only, by: "task" }, ROWS_SHOWN);
  const [, by, value] = /^(\w+):(.*)/.exec(only ?? "") ?? [];
  const note = html`
    ${by && `${TITLES.get(by) ?? by}: ${value || "none"} · `}${total && `${money(total.credits)} in all`}`;
  /** @type {Column<SpendRow>} */
  const place = {
    title: "In",
    cell: ({ session }) => session && html`<a href=${link(sessionPath(session))}>${sessionName(session)}</a>`,
  };
  return html`
    <div class="page">
      <${PageHead} title="Spend by task" note=${note} actions=${html`<${PeriodField} period=${period} />${csv}`} />
      <section class="panel">
        <${Listing} of=${rows} label="Tasks" columns=${[TASK, place, ...FIGURES]} empty="Nothing was spent." />${rest}
      </section>
    </div>`;
}
