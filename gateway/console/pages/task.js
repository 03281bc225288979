// One task: its bar at any moment, its timeline, and its chain of causes.

import { useState } from "preact/hooks";
import { sessionPath, withQuery } from "../lib/api.js";
import { sessionName, time } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useGet, useLatest, useList } from "../lib/load.js";
import { Receipt, TaskBar } from "../parts/bar.js";
import { Causes } from "../parts/causes.js";
import { PageHead, Panel, Show } from "../parts/display.js";
import { Field } from "../parts/fields.js";
import { TaskFiles } from "../parts/files.js";
import { Rounds } from "../parts/rounds.js";
import { Happening } from "../parts/timeline.js";

const concerns = of("task");

/** @param {Bar} bar */
function titleOf({ kind, agent, parent, session }) {
  if (kind === "workflow") return "A workflow's run";
  return `Task for ${parent ? agent : sessionName(session)}`;
}

/** @param {{id: string}} props */
export function TaskPage({ id }) {
  const { link } = useDesk();
  const address = `/v1/tasks/${id}`;
  /** @type {Paged<Entry>} */
  const timeline = useList(`${address}/timeline`, concerns, 1000);
  const entries = timeline.data ?? [];
  const [moment, setMoment] = useState(Infinity);
  /** @type {Entry | undefined} */
  const past = entries[moment];
  /** @type {Loaded<Bar>} */
  const loaded = useLatest(useGet(withQuery(address, { at: past?.position }), concerns));
  /** @param {string} value */
  const slide = (value) => setMoment(Number(value) < entries.length ? Number(value) : Infinity);
  const when = past ? `${time(past.at)}, entry ${moment + 1} of ${entries.length}` : "Now";
  /** @param {Bar} bar */
  const happenings = ({ cards }) =>
    entries.slice(0, moment + 1).map((entry, at) => html`<${Happening} key=${at} entry=${entry} cards=${cards} />`);
  /** @param {Bar} bar */
  const show = (bar) => html`
    <${PageHead} title=${titleOf(bar)} note=${html`
      In <a href=${link(sessionPath(bar.session))}>${sessionName(bar.session)}</a>, with the access of ${bar.runner}
      ${bar.parent && html` · <a href=${link(`tasks/${bar.parent}`)}>The task that it is part of</a>`}`} />
    <div class="rewind">
      <${Field} label="Rewind" type="range" min="0" max=${entries.length} value=${Math.min(moment, entries.length)}
        set=${slide} hint=${when} aria-valuetext=${when} />
    </div>
    <${TaskBar} bar=${bar} frozen=${Boolean(past)} />
    <div class="columns wide-first">
      <${Panel} title="Timeline">
        <${Show} of=${timeline} show=${() => happenings(bar)} />
      <//>
      <div class="stack">
        ${bar.receipt && html`<${Panel} title="What Stop found"><${Receipt} receipt=${bar.receipt} /><//>`}
        <${Panel} title="Chain of causes"><${Causes} task=${id} /><//>
        <${Rounds} bar=${bar} />
        <${TaskFiles} bar=${bar} />
      </div>
    </div>`;
  return html`<div class="page"><${Show} of=${loaded} show=${show} /></div>`;
}
