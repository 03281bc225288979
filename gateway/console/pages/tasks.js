// The tasks, newest first.

import { withQuery } from "../lib/api.js";
import { duration, reason, sessionName, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { amount } from "../lib/money.js";
import { go } from "../lib/route.js";
import { Badge, PageHead, TaskLink, When } from "../parts/display.js";
import { Field } from "../parts/fields.js";
import { Listing } from "../parts/table.js";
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

const FILTER_WORDS = new Map(Object.entries({ session: sessionName, pause_reason: reason }));

/** @type {Column<Bar>[]} */
const COLUMNS = [
  { title: "Goal", cell: (bar) => html`<${TaskLink} id=${bar.id}>${bar.goal}<//>` },
  { title: "State", cell: (bar) => html`<${Badge} state=${bar.state}>${bar.label}<//>` },
  { title: "For", cell: (bar) => (bar.kind === "workflow" ? "A workflow" : sessionName(bar.session)) },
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
    .filter(([name]) => name !== "state")
    .map(([name, value]) => `${words(name)}: ${FILTER_WORDS.get(name)?.(value) ?? value}`);
  const note = narrowed.length > 0 && html`${narrowed.join(" · ")} · <a href=${link("tasks")}>Show all</a>`;
  /** @param {string} state */
  const setState = (state) => go(link(withQuery("tasks", { ...filter, state })));
  const actions = html`
    <${Field} label="State" options=${[["", "Any"], ...STATES]} value=${filter.state} set=${setState} />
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
