// The tasks, the newest or the costliest first.

import { withQuery } from "../lib/api.js";
import { duration, reason, sessionName, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { amount } from "../lib/money.js";
import { setQuery } from "../lib/route.js";
import { Badge, PageHead, TaskLink, When } from "../parts/display.js";
import { Field, named } from "../parts/fields.js";
import { Listing } from "../parts/table.js";
import { PeriodField, PERIODS } from "./operations/period.js";
import { TaskPage } from "./task.js";

export const STATES = [
  ["working", "Working"],
  ["waiting", "Waiting"],
  ["needs_call", "Needs your call"],
  ["paused", "Paused"],
  ["stuck", "Stuck"],
  ["budget_used", "Budget used"],
  ["done", "Done"],
  ["stopped", "Stopped"],
];

/** These have a field of their own. */
const FIELDS = ["state", "period", "sort"];
/** @param {string} period */
const periodName = (period) => Object.fromEntries(PERIODS)[period] ?? period;
const FILTER_WORDS = new Map(
  Object.entries({ session: sessionName, pause_reason: reason, self_pause: reason, started_in: periodName }),
);

/** @type {Column<Bar>[]} */
const COLUMNS = [
  { title: "Goal", cell: (bar) => html`<${TaskLink} id=${bar.id}>${bar.goal}<//>` },
  { title: "State", cell: (bar) => html`<${Badge} state=${bar.state}>${bar.label}<//>` },
  {
    title: "For",
    cell: (bar) => (bar.rerun_of ? "A rerun" : bar.kind === "workflow" ? "A workflow" : sessionName(bar.session)),
  },
  { title: "From", cell: (bar) => bar.automation ?? bar.runner },
  { title: "Started", figure: true, cell: (bar) => html`<${When} at=${bar.started_at} />` },
  { title: "Worked", figure: true, cell: (bar) => duration(bar.elapsed_ms) },
  { title: "Credits", figure: true, cell: (bar) => amount(bar.credits.spent) },
];

/** @param {{rest: string[], query: URLSearchParams}} props */
export const Tasks = ({ rest: [id], query }) =>
  id ? html`<${TaskPage} id=${id} />` : html`<${All} filter=${Object.fromEntries(query)} />`;

/** @param {{filter: Record<string, string>}} props */
function All({ filter }) {
  const { path, link } = useDesk();
  const narrowed = Object.entries(filter)
    .filter(([name]) => !FIELDS.includes(name))
    .map(([name, value]) => `${words(name)}: ${FILTER_WORDS.get(name)?.(value) ?? value}`);
  const note = narrowed.length > 0 && html`${narrowed.join(" · ")} · <a href=${link("tasks")}>Show all</a>`;
  /** @param {string} name */
  const bind = (name) => ({ value: filter[name], set: (/** @type {string} */ value) => setQuery({ [name]: value }) });
  const actions = html`
    <${Field} label="State" options=${[["", "Any"], ...STATES]} ...${bind("state")} />
    <${PeriodField} period=${filter.period} more=${[["", "All time"]]} />
    <${Field} label="First" options=${[["", "Newest"], ...named("costliest")]} ...${bind("sort")} />
    <a href="${path}/TASK_HISTORY.md" download>Export</a>`;
  return html`
    <div class="page">
      <${PageHead} title="Task history" note=${note} actions=${actions} />
      <section class="panel">
        <${Listing} of=${useList(withQuery(`${path}/tasks`, filter), of("task"), 50)} label="Tasks" columns=${COLUMNS}
          empty=${Object.keys(filter).length > 0 ? "No task matches." : "No task has been given yet."} />
      </section>
    </div>`;
}
