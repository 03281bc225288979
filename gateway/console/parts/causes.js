// What started a task, and each call that it paid for.

import { count, modelOf } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useGet } from "../lib/load.js";
import { cost, money } from "../lib/money.js";
import { Code, Show, TaskLink, When } from "./display.js";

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

/** @param {{task: string}} props */
export function Causes({ task: id }) {
  /** @param {WhyCall} it */
  const call = (it) => html`
    <li>
      <${When} at=${it.at} /> ${modelOf(it)}, ${cost(it)}
      ${it.tools.length > 0 && html` → <code>${it.tools.map((used) => used.tool).join(", ")}</code>`}
      ${it.error && html` <small>${it.error}</small>`}
    </li>`;
  /** @param {WhyTask} it */
  const task = (it) => html`
    <li key=${it.id}>
      <details>
        <summary>
          <b>${it.agent ?? "Workflow"}</b>
          : ${count(it.call_count, "call")}, ${money(it.credits)}
        </summary>
        <${TaskLink} id=${it.id}>${it.goal}<//><ul class="plain">${it.calls.map(call)}</ul>
        ${it.call_count > it.calls.length && html`<small>The task's timeline has the other calls.</small>`}
      </details>
    </li>`;
  /** @param {Why} why */
  const show = ({ causes, tasks }) => html`
    <ol class="chain">${causes.map((cause) => html`<li><${Cause} cause=${cause} /></li>`)}${tasks.map(task)}</ol>`;
  return html`<${Show} of=${useGet(`/v1/tasks/${id}/why`, of("task"))} show=${show} />`;
}
