// One task: its bar at any moment, its timeline, and its chain of causes.

import { useState } from "preact/hooks";
import { sessionPath, withQuery } from "../lib/api.js";
import { count, number, sessionName, time } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useGet, useLatest, useList } from "../lib/load.js";
import { Receipt, TaskBar } from "../parts/bar.js";
import { Field } from "../parts/controls.js";
import { Code, PageHead, Panel, Show, TaskLink, When } from "../parts/display.js";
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
  const timeline = useList(`${address}/timeline`, concerns, 1000);
  const entries = timeline.data ?? [];
  const [moment, setMoment] = useState(Infinity);
  /** @type {Entry | undefined} */
  const past = entries[moment];
  const loaded = useLatest(useGet(withQuery(address, { at: past?.position }), concerns));
  const why = useGet(`${address}/why`, concerns);
  const slide = (value) => setMoment(Number(value) < entries.length ? Number(value) : Infinity);
  const when = past ? `${time(past.at)}, entry ${moment + 1} of ${entries.length}` : "Now";
  const happenings = ({ cards }) =>
    entries.slice(0, moment + 1).map((entry, at) => html`<${Happening} key=${at} entry=${entry} cards=${cards} />`);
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
        <${Panel} title="Chain of causes"><${Show} of=${why} show=${(chain) => html`<${Causes} why=${chain} />`} /><//>
        <${Rounds} bar=${bar} />
        <${TaskFiles} bar=${bar} />
      </div>
    </div>`;
  return html`<div class="page"><${Show} of=${loaded} show=${show} /></div>`;
}

/** @param {{cause: Json}} props */
function Cause({ cause }) {
  const { link } = useDesk();
  switch (cause.kind) {
    case "person":
      return html`${cause.person} gave it, <${When} at=${cause.at} />`;
    case "message":
      return html`${cause.message.author} wrote: <span class="clamp">${cause.message.text}</span>`;
    case "firing":
      return html`
        <a href=${link(`automations/${cause.automation}`)}>Task · ${cause.automation}</a>
        ${cause.ticker ? ` fired on ${cause.ticker}` : " fired"}
        <details><summary>Evidence</summary><${Code} value=${cause.evidence} /></details>`;
    case "task":
      return html`<${TaskLink} id=${cause.task}>${cause.goal || `A chat with ${cause.agent}`}<//>`;
    default:
      return html`A <a href=${link("plans")}>${cause.kind}</a> was run`;
  }
}

/** @param {{why: Json}} props */
function Causes({ why: { causes, tasks } }) {
  const call = (it) => html`
    <li>
      <${When} at=${it.at} /> ${it.model}, ${it.estimated ? "about " : ""}${number(it.credits)} credits
      ${it.tools.length > 0 && html` → <code>${it.tools.map((used) => used.tool).join(", ")}</code>`}
      ${it.error && html` <small>${it.error}</small>`}
    </li>`;
  const task = (it) => html`
    <li key=${it.id}>
      <details>
        <summary>
          <b>${it.agent ?? "Workflow"}</b>
          : ${count(it.calls.length, "call")}, ${number(it.credits)} credits
        </summary>
        <${TaskLink} id=${it.id}>${it.goal}<//><ul class="plain">${it.calls.map(call)}</ul>
      </details>
    </li>`;
  return html`
    <ol class="chain">${causes.map((cause) => html`<li><${Cause} cause=${cause} /></li>`)}${tasks.map(task)}</ol>`;
}
