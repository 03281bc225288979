// One task: its bar at any moment, its timeline, and its chain of causes.

import { useState } from "preact/hooks";
import { sessionPath, withQuery } from "../lib/api.js";
import { sessionName, time } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, of, useGet, useLatest, useList } from "../lib/load.js";
import { useTimelines } from "../lib/timelines.js";
import { TaskBar } from "../parts/bar.js";
import { Asked, Closed } from "../parts/card_lines.js";
import { Causes } from "../parts/causes.js";
import { PageHead, Panel, Show } from "../parts/display.js";
import { EraseButton } from "../parts/erase.js";
import { Field } from "../parts/fields.js";
import { TaskFiles } from "../parts/files.js";
import { PublishedNotes } from "../parts/published_notes.js";
import { Receipt } from "../parts/receipt.js";
import { Rounds } from "../parts/rounds.js";
import { Happening } from "../parts/timeline.js";
import { Comparison, RerunButton, Reruns } from "./reruns.js";

const ENTRIES_AT_ONCE = 1000;
const CARDS_LISTED = 5000;

/** A timeline's entry, or one end of a card.
 * @typedef {{position: number, at: string} & ({entry: Entry} | {card: CardRecord, Line: Component})} Moment */

/** @param {Bar} bar */
function titleOf({ kind, agent, parent, session, rerun_of }) {
  if (rerun_of && !parent) return "A rerun, beside its original";
  if (kind === "workflow") return "A workflow's run";
  return `Task for ${parent ? agent : sessionName(session)}`;
}

/** The cards come from their own list, which has the members' too.
 * @param {Entry[]} entries @param {CardRecord[]} cards @returns {Moment[]} */
function momentsOf(entries, cards) {
  /** @type {Moment[]} */
  const moments = entries
    .filter(({ kind }) => !kind.startsWith("card"))
    .map((entry) => ({ position: entry.position, at: entry.at, entry }));
  for (const card of cards) {
    moments.push({ position: card.position, at: card.at, card, Line: Asked });
    if (card.closed) moments.push({ position: card.closed.position, at: card.closed.at, card, Line: Closed });
  }
  return moments.sort((a, b) => a.position - b.position);
}

/** A call that ended later than `position` was still running then. @param {Entry} entry @param {number} position */
const asItWas = (entry, position) =>
  entry.kind === "tool_call" && (entry.ended ?? 0) > position
    ? { ...entry, status: null, result: null, files: [] }
    : entry;

/** @param {{moments: Moment[], bar: Bar, position?: number}} props */
function Timeline({ moments, bar, position = Infinity }) {
  const entries = moments.flatMap((moment) => ("entry" in moment ? [moment.entry] : []));
  const withdrawn = new Set(entries.flatMap((entry) => (entry.kind === "note_withdrawn" ? [entry.note] : [])));
  return moments.map((moment, at) =>
    "card" in moment
      ? html`<${moment.Line} key=${at} card=${moment.card} />`
      : html`<${Happening} key=${at} entry=${asItWas(moment.entry, position)} cards=${bar.cards}
        withdrawn=${withdrawn} />`,
  );
}

/** @param {{id: string}} props */
export function TaskPage({ id }) {
  const { link } = useDesk();
  const address = `/v1/tasks/${id}`;
  const [most, setMost] = useState(ENTRIES_AT_ONCE);
  const timelines = useTimelines([id], most);
  const { items = [], more = false } = timelines.data?.[0] ?? {};
  /** @type {Paged<CardRecord>} */
  const cards = useList(`${address}/cards`, ({ type }) => type.startsWith("card_"), CARDS_LISTED);
  const end = (more && items.at(-1)?.position) || Infinity;
  const entries = momentsOf(items, cards.data ?? []).filter(({ position }) => position <= end);
  const [moment, setMoment] = useState(Infinity);
  /** @type {Moment | undefined} */
  const past = entries[moment];
  /** @type {Loaded<Bar>} */
  const loaded = useLatest(useGet(withQuery(address, { at: past?.position }), past ? never : of("task")));
  /** @param {string} value */
  const slide = (value) => setMoment(Number(value) < entries.length ? Number(value) : Infinity);
  const when = past ? `${time(past.at, "2-digit")}, entry ${moment + 1} of ${entries.length}` : "Now";
  const timeline = { ...timelines, showMore: more && !past ? () => setMost(most + ENTRIES_AT_ONCE) : undefined };
  /** @param {Bar} bar */
  const happenings = (bar) =>
    html`<${Timeline} moments=${entries.slice(0, moment + 1)} bar=${bar} position=${past?.position} />`;
  /** @param {Bar} bar */
  const actions = (bar) => html`
    <a href="${address}/audit" download>Audit record</a>
    <${RerunButton} bar=${bar} />
    <${EraseButton} what="this task" address=${address}>Erase<//>`;
  /** @param {Bar} bar */
  const show = (bar) => html`
    <${PageHead} title=${titleOf(bar)} actions=${!past && actions(bar)} note=${html`
      ${
        bar.rerun_of
          ? "With no outside effect"
          : html`In <a href=${link(sessionPath(bar.session))}>${sessionName(bar.session)}</a>`
      },${" "}
      with the access of ${bar.runner}
      ${bar.parent && html` · <a href=${link(`tasks/${bar.parent}`)}>The task that it is part of</a>`}`} />
    <div class="rewind">
      <${Field} label="Rewind" type="range" min="0" max=${entries.length} value=${Math.min(moment, entries.length)}
        set=${slide} hint=${when} aria-valuetext=${when} />
    </div>
    <${TaskBar} bar=${bar} frozen=${Boolean(past)} />
    ${bar.rerun_of && !bar.parent && !past && html`<${Comparison} bar=${bar} />`}
    <div class="columns wide-first">
      <${Panel} title="Timeline">
        <${Show} of=${timeline} show=${() => happenings(bar)} />
      <//>
      <div class="stack">
        ${bar.receipt && html`<${Panel} title="What Stop found"><${Receipt} bar=${bar} /><//>`}
        <${PublishedNotes} task=${id} until=${past?.at} />
        <${Panel} title="Chain of causes"><${Causes} bar=${bar} at=${past?.position} /><//>
        <${Rounds} bar=${bar} />
        <${TaskFiles} bar=${bar} />
        ${!past && html`<${Reruns} bar=${bar} />`}
      </div>
    </div>`;
  return html`<div class="page"><${Show} of=${loaded} show=${show} /></div>`;
}
