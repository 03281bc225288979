// The desk's notes, by ticker and date, with search.

import { useEffect, useState } from "preact/hooks";
import { withQuery } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, useLatest, useList, useSettled } from "../../lib/load.js";
import { setQuery } from "../../lib/route.js";
import { Badge, PageHead, When } from "../../parts/display.js";
import { Field, named } from "../../parts/fields.js";
import { Listing } from "../../parts/table.js";
import { NewNote, NextVersion } from "./editor.js";
import { NotePage, Versions } from "./note.js";

const STATES = [["", "Any"], ...named("current", "outdated", "restated", "tripped", "withdrawn")];
const NOTES_AT_ONCE = 50;

/** @param {{rest: string[], query: URLSearchParams}} props */
export function Notes({ rest: [id, view], query }) {
  const [given, { mayEdit }] = [Object.fromEntries(query), useDesk()];
  if (!id || (id === "new" && !mayEdit)) return html`<${All} filter=${given} />`;
  if (id === "new") return html`<${NewNote} />`;
  if (view === "edit" && mayEdit) return html`<${NextVersion} id=${id} />`;
  if (view === "versions") return html`<${Versions} id=${id} from=${given.from} to=${given.to} />`;
  return html`<${NotePage} id=${id} version=${given.version} />`;
}

/** @param {{name: string, given?: string} & Json} props */
function TypedFilter({ name, given = "", ...field }) {
  const [typed, setTyped] = useState(given);
  const settled = useSettled(typed.trim());
  useEffect(() => void (settled !== given && setQuery({ [name]: settled })), [settled]);
  return html`<${Field} value=${typed} set=${setTyped} ...${field} />`;
}

/** @param {{filter: Record<string, string>}} props */
function All({ filter }) {
  const { path, link, mayEdit } = useDesk();
  /** @param {string} name */
  const bind = (name) => ({ value: filter[name], set: (/** @type {string} */ value) => setQuery({ [name]: value }) });
  /** @type {Column<Note>[]} */
  const columns = [
    {
      title: "Note",
      cell: ({ id, title, passage }) =>
        html`<a class="clamp" href=${link(`notes/${id}`)}>${title}</a><small>${passage}</small>`,
    },
    { title: "About", cell: ({ tickers }) => tickers.slice(0, 4).join(", ") + (tickers.length > 4 ? "…" : "") },
    { title: "State", cell: ({ state }) => html`<${Badge} state=${state} />` },
    { title: "By", cell: ({ agent, person }) => agent ?? person },
    { title: "As of", figure: true, cell: ({ as_of }) => html`<${When} at=${as_of} />` },
  ];
  const notes = useLatest(useList(withQuery(`${path}/notes`, filter), of("note"), NOTES_AT_ONCE));
  const none = "There is no note yet. Ask an agent to publish one, or write one yourself.";
  return html`
    <div class="page">
      <${PageHead} title="Notes" note="Each figure leads to its source, and each note says when it stops being true."
        actions=${mayEdit && html`<a class="button" href=${link("notes/new")}>Write a note</a>`} />
      <section class="panel">
        <div class="row filters">
          <${TypedFilter} name="q" given=${filter.q} label="Search" type="search" />
          <${TypedFilter} name="ticker" given=${filter.ticker} label="Ticker" autocapitalize="characters" />
          <${Field} label="State" options=${STATES} ...${bind("state")} />
          <${Field} label="From" type="date" ...${bind("from")} />
          <${Field} label="To" type="date" ...${bind("to")} />
        </div>
        <${Listing} of=${notes} label="Notes" columns=${columns}
          empty=${Object.keys(filter).length > 0 ? "No note matches." : none} />
      </section>
    </div>`;
}
