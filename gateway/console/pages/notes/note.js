// One note: whether it still holds, its text, who made it, and how its versions differ.

import { useState } from "preact/hooks";
import { post, withQuery } from "../../lib/api.js";
import { time, words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useGet, useLatest } from "../../lib/load.js";
import { money } from "../../lib/money.js";
import { setQuery } from "../../lib/route.js";
import { Button, Dialog, Opener } from "../../parts/controls.js";
import { Difference } from "../../parts/difference.js";
import { Badge, PageHead, Panel, Show, toneOf, When } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { FigureButton, NoteBody } from "../../parts/note_body.js";
import { Table } from "../../parts/table.js";

/** @type {Record<string, string>} */
const VERDICTS = {
  outdated: "Newer figures have come out since this note was written.",
  restated: "A figure in this note has been restated. The text is as it was published.",
  tripped: "Something that this note was watching for has happened.",
};

/** @param {string} id @param {string} [version] @returns {Loaded<Api["WholeNote"]>} */
export const useNote = (id, version) =>
  useLatest(useGet(withQuery(`${useDesk().path}/notes/${id}`, { version }), ({ stream }) => stream.endsWith(id)));

/** @param {Note} note */
const versionsOf = ({ latest_version }) =>
  Array.from({ length: latest_version }, (_, at) => [String(latest_version - at)]);

/** @param {{note: Note, excerpts: string}} props */
function Standing({ note: { state, withdrawal, figures }, excerpts }) {
  /** @param {NoteFigure} figure */
  const name = ({ kind, text, inputs }) => {
    const { label, period } = inputs[0]?.sources[0] ?? {};
    return kind === "watch"
      ? text
      : `${inputs.length > 1 ? "Calculated from " : ""}${[label, period].filter(Boolean).join(", ")}`;
  };
  const changed = figures.map((figure, index) => ({ ...figure, index })).filter((figure) => figure.change);
  const distinct = [...new Map(changed.map((figure) => [`${name(figure)} ${figure.text}`, figure])).values()];
  /** @type {Column<NoteFigure & {index: number}>[]} */
  const columns = [
    {
      title: "Figure",
      cell: (it) => html`<${FigureButton} figures=${figures} index=${it.index} excerpts=${excerpts}>${name(it)}<//>`,
    },
    { title: "Was", figure: true, cell: (it) => (it.kind === "watch" ? "Not so" : it.text) },
    { title: "Now", figure: true, cell: (it) => html`<b>${it.kind === "watch" ? "So" : it.change?.text}</b>` },
    { title: "Why", cell: (it) => html`<small>${it.change?.cause}</small>` },
  ];
  return html`
    <section class="panel standing ${toneOf(state)}" aria-label="Standing">
      <strong role="status">
        ${withdrawal ? `${withdrawal.by} withdrew this note: ${withdrawal.reason}` : VERDICTS[state]}</strong>
      ${distinct.length > 0 && html`<${Table} label="Changes" rows=${distinct} columns=${columns} />`}
    </section>`;
}

/** @param {{note: Note}} props */
function Record({ note }) {
  const { path, link } = useDesk();
  /** @param {{agent?: string | null, model?: string | null}} writer */
  const writer = ({ agent, model }) => (model ? `${agent} (${model})` : agent);
  /** @param {string} format @param {string} title */
  const file = (format, title) =>
    html`<a href=${withQuery(`${path}/notes/${note.id}/export`, { format, version: note.version })} download>
      ${title}</a>`;
  const facts = {
    "Written by": note.agent ? `${writer(note)}, for ${note.person}` : note.person,
    "It reviewed": note.reviewed.map(writer).join(", "),
    "Approved by": note.approved_by,
    Task:
      note.task &&
      html`<a href=${link(`tasks/${note.task}`)}>${note.automation ?? "Its task"}</a>, for ${money(note.cost)}`,
    Published: time(note.published_at),
    "Followed until": note.followed_until && time(note.followed_until),
    Export: html`<span class="times">${file("html", "Web page")}${file("xlsx", "Workbook")}</span>`,
    Audit: html`<a href="${path}/notes/${note.id}/audit" download>Signed record</a>`,
  };
  const lines = Object.entries(facts).map(([name, fact]) => fact && html`<dt>${name}</dt><dd>${fact}</dd>`);
  return html`<${Panel} title="Record"><dl>${lines}</dl><//>`;
}

/** @param {{address: string, close: () => void}} props */
function Withdraw({ address, close }) {
  const [reason, setReason] = useState("");
  return html`
    <${Dialog} title="Withdraw this note?" submit="Withdraw" tone="danger" close=${close}
      act=${() => post(`${address}/withdraw`, { reason })}>
      <${Field} label="Reason" rows=${3} required hint="Everyone who received the note is told this."
        value=${reason} set=${setReason} />
    <//>`;
}

/** @param {{id: string, version?: string}} props */
export function NotePage({ id, version }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/notes/${id}`;
  /** @param {Note} note */
  const checked = ({ state, unchecked }) =>
    unchecked ? `It could not be checked: ${unchecked}` : `Checked. ${words(state)}.`;
  /** @param {Api["WholeNote"]} note */
  const show = (note) => {
    const [isLatest, excerpts] = [note.version === note.latest_version, `${address}/excerpt?version=${note.version}`];
    /** @param {string} picked */
    const pick = (picked) => setQuery({ version: Number(picked) === note.latest_version ? "" : picked });
    const versions = html`
      <${Field} label="Version" options=${versionsOf(note)} value=${note.version} set=${pick} />
      <a href=${link(`notes/${id}/versions`)}>Compare versions</a>`;
    const followed = html`
      <${Button} act=${() => post(`${address}/check`)} done=${checked}>Check now<//>
      <${Opener} dialog=${Withdraw} with=${{ address }}>Withdraw<//>`;
    const changes = html`${!note.withdrawal && followed}
      <a class="button" href=${link(`notes/${id}/edit`)}>New version</a>`;
    const tickers = note.tickers.map((ticker) => html`<a href=${link(withQuery("notes", { ticker }))}>${ticker}</a>`);
    const dateline = html`
      <span class="times">
        <${Badge} state=${note.state} />
        ${!isLatest && html`<${Badge} state="draft">An earlier version<//>`}
        ${tickers}
        <span>${note.backdated ? "Dated in the past: as of" : "As of"} <${When} at=${note.as_of} /></span>
      </span>`;
    const actions = [note.latest_version > 1 && versions, mayEdit && isLatest && changes];
    return html`
      <${PageHead} title=${note.title} note=${dateline} actions=${actions} />
      ${note.state !== "current" && html`<${Standing} note=${note} excerpts=${excerpts} />`}
      ${note.unchecked && html`<p class="muted" role="status">Unchecked: ${note.unchecked}</p>`}
      <article class="panel"><${NoteBody} ...${note} excerpts=${excerpts} /></article>
      <${Record} note=${note} />`;
  };
  return html`<div class="page narrow"><${Show} of=${useNote(id, version)} show=${show} /></div>`;
}

/** @param {{id: string, from?: string, to?: string}} props */
export function Versions({ id, from, to }) {
  const { path, link } = useDesk();
  const loaded = useNote(id);
  const latest = loaded.data?.latest_version;
  const picked = { from: from ?? Math.max(1, Number(to ?? latest) - 1), to: to ?? latest };
  /** @type {Loaded<Api["NoteDifference"]>} */
  const difference = useGet(latest ? withQuery(`${path}/notes/${id}/difference`, picked) : null, never);
  const names = [picked.from, picked.to].map((version) => `Version ${version}`);
  /** @param {Note} note */
  const show = (note) => {
    /** @param {"from" | "to"} end */
    const field = (end) => html`
      <${Field} label=${words(end)} options=${versionsOf(note)} value=${picked[end]}
        set=${(/** @type {string} */ value) => setQuery({ [end]: value })} />`;
    return html`
      <${PageHead} title="Versions" note=${html`<a href=${link(`notes/${id}`)}>${note.title}</a>`}
        actions=${[field("from"), field("to")]} />
      <${Show} of=${difference} show=${() => html`<${Difference} difference=${difference.data} names=${names} />`} />`;
  };
  return html`<div class="page"><${Show} of=${loaded} show=${show} /></div>`;
}
