// What started a task, and each call that it paid for.

import { useState } from "preact/hooks";
import { request, withQuery } from "../lib/api.js";
import { count, modelOf } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { once, useGet, useLatest, useLoad } from "../lib/load.js";
import { cost, money } from "../lib/money.js";
import { Code, Show, TaskLink, When } from "./display.js";

const CALLS_SHOWN = 1000;

/** @param {{cause: Cause}} props */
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

/** @param {WhyCall} call */
const callLine = (call) => html`
  <li>
    <${When} at=${call.at} /> ${modelOf(call)}, ${cost(call)}
    ${call.tools.length > 0 && html` → <code>${call.tools.map((used) => used.tool).join(", ")}</code>`}
    ${call.error && html` <small>${call.error}</small>`}
  </li>`;

/** Its calls are read only while they are in sight. @param {{task: WhyTask, at?: number}} props */
function Spender({ task: { id, agent, goal, call_count, credits }, at }) {
  const [isOpen, setOpen] = useState(false);
  const address = withQuery(`/v1/tasks/${id}/why`, { at, limit: Math.min(call_count, CALLS_SHOWN) });
  /** @type {Loaded<Why>} */
  const why = useLatest(useGet(isOpen && call_count > 0 ? address : null, once));
  /** @param {EventOn<HTMLDetailsElement>} event */
  const onToggle = (event) => setOpen(event.currentTarget.open);
  return html`
    <li>
      <details onToggle=${onToggle}>
        <summary><b>${agent ?? "Workflow"}</b>: ${count(call_count, "call")}, ${money(credits)}</summary>
        <${TaskLink} id=${id}>${goal}<//>
        <ul class="plain">${why.data?.tasks[0].calls.slice(0, call_count).map(callLine)}</ul>
        ${call_count > CALLS_SHOWN && html`<small>The task's timeline has the other calls.</small>`}
      </details>
    </li>`;
}

/** As of the position `at`, or else now. @param {{bar: Bar, at?: number}} props */
export function Causes({ bar, at }) {
  const address = withQuery(`/v1/tasks/${bar.id}/why`, { at, limit: 1 });
  /** @type {Loaded<Why>} */
  const why = useLatest(useLoad(`${address} ${bar.position}`, () => request(address), once));
  /** @param {Why} why */
  const show = ({ causes, tasks }) => html`
    <ol class="chain">
      ${causes.map((cause) => html`<li><${Cause} cause=${cause} /></li>`)}
      ${tasks.map((task) => html`<${Spender} key=${task.id} task=${task} at=${at} />`)}
    </ol>`;
  return html`<${Show} of=${why} show=${show} />`;
}
