// One thing that was said or that happened.

import { latency, number, words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { Badge, Code, Files, TaskLink, When } from "./display.js";
import { Markdown } from "./markdown.js";

const ARGUMENTS_SHOWN = 80;

/** `plain` keeps a person's words exactly as they were typed.
 * @param {{author: string, at?: string, tags?: View, kind?: string, plain?: boolean, text: string, children?: View}} props */
export const Said = ({ author, at, tags, kind = "", plain, text, children }) => html`
  <article class="said ${kind}">
    <header><b>${author}</b>${tags}${at && html`<${When} at=${at} />`}</header>
    ${plain ? html`<p class="typed">${text}</p>` : html`<${Markdown} text=${text} />`}
    ${children}
  </article>`;

/** @param {{at: string, children: View}} props */
export const Aside = ({ at, children }) => html`<p class="aside"><span>${children}</span><${When} at=${at} /></p>`;

/** @param {{notification?: Json}} props */
export const Confidence = ({ notification }) => notification && html`
  <small>
    Confidence ${notification.confidence}${notification.adjusted_from != null && ` (it said ${notification.adjusted_from}, which did not fit its doubts)`}
  </small>
  <${Files} paths=${notification.paths} />`;

/** @param {{entry: Entry}} props */
export function ToolCall({ entry: { tool, arguments: given, status, result, files } }) {
  const gist = Object.values(given ?? {}).filter((value) => typeof value !== "object").join(" ").slice(0, ARGUMENTS_SHOWN);
  // The marks tell a model what is data. A person needs no telling.
  const output = result?.replace(/^<data source="[^"]*">\n([^]*)\n<\/data>/, "$1");
  return html`
    <details class="tool">
      <summary><code>${tool}</code><span class="gist">${gist}</span><${Badge} state=${status ?? "running"} /></summary>
      <small>Input</small><${Code} value=${given} />
      ${output != null && html`<small>Result</small><${Code} value=${output} />`}
      <${Files} paths=${files} />
    </details>`;
}

/** @param {Entry} entry @returns {View} */
function sentence(entry) {
  const who = entry.by ? ` by ${entry.by}` : "";
  switch (entry.kind) {
    case "edited":
      return `Edited${who}. ${entry.goal ? `Goal: ${entry.goal}` : `Budget: ${entry.budget ?? "none"}`}`;
    case "budget_added":
      return `${number(entry.credits)} credits added${who}`;
    case "card":
      return `Asked a person: ${entry.card.title ?? entry.card.tool}`;
    case "card_answered":
      return `${entry.decision === "approve" ? "Approved" : "Denied"}${who}${entry.reason ? `: ${entry.reason}` : ""}`;
    case "verdict":
      return `${words(entry.verdict)} the report of ${entry.agent}${entry.feedback ? `: ${entry.feedback}` : ""}`;
    case "paused":
      return `Paused${who}. ${entry.detail}`;
    case "notice":
      return entry.text;
    case "summarised":
      return "Older steps were summarised";
    default:
      return `${words(entry.kind)}${who}`;
  }
}

/** An entry of a task's timeline. @param {{entry: Entry}} props */
export function Happening({ entry }) {
  const { at } = entry;
  switch (entry.kind) {
    case "started":
      return html`<${Said} kind="task" author=${entry.by ?? "Deskhand"} at=${at} tags=${html`<${Badge} state="working">Task<//>`} plain text=${entry.goal} />`;
    case "note":
      return html`<${Said} author=${entry.author} at=${at} plain text=${entry.text} />`;
    case "tool_call":
      return html`<${ToolCall} entry=${entry} />`;
    case "model_call": {
      const cost = `${entry.model} · ${entry.estimated ? "about " : ""}${number(entry.credits)} credits · ${latency(entry.duration_ms)}`;
      return entry.text
        ? html`<${Said} author=${entry.agent} at=${at} tags=${html`<small>${cost}</small>`} text=${entry.text} />`
        : html`<${Aside} at=${at}>${cost}${entry.error && ` · ${entry.error}`}<//>`;
    }
    case "brief":
    case "report": {
      const tags = html`<${TaskLink} id=${entry.task}>${words(entry.kind)}<//>`;
      return html`<${Said} author=${entry.agent} at=${at} tags=${tags} text=${entry.text} />`;
    }
    case "notification":
      return html`<${Said} author="Notice" at=${at} text=${entry.notification.message}><${Confidence} notification=${entry.notification} /><//>`;
    case "ended":
      return html`<${Said} kind="summary" author="Ended" at=${at} tags=${html`<${Badge} state=${entry.outcome} />`} text=${entry.summary} />`;
    default:
      return html`<${Aside} at=${at}>${sentence(entry)}<//>`;
  }
}
