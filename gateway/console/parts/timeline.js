// One thing that was said or that happened.

import { gistOf } from "../lib/calls.js";
import { latency, modelOf, words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { cost, money } from "../lib/money.js";
import { Arguments, Badge, Code, TaskLink, When } from "./display.js";
import { Files } from "./files.js";
import { Markdown } from "./markdown.js";
import { VERDICTS } from "./rounds.js";

/** The tool that opens each other kind of card. @type {Record<string, string>} */
const ASKING_TOOLS = { sign_off: "request_sign_off", question: "notify_user" };

/** `plain` keeps a person's words exactly as they were typed.
 * @param {{author: string, at?: string, tags?: View, kind?: string, plain?: boolean, text: string, children?:
 *   View}} props */
export const Said = ({ author, at, tags, kind = "", plain, text, children }) => html`
  <article class="said ${kind}">
    <header><b>${author}</b>${tags}${at && html`<${When} at=${at} />`}</header>
    ${plain ? html`<p class="typed">${text}</p>` : html`<${Markdown} text=${text} />`}
    ${children}
  </article>`;

/** @param {{at: string, children: View}} props */
export const Aside = ({ at, children }) => html`<p class="aside"><span>${children}</span><${When} at=${at} /></p>`;

/** Its files open as they were when it was sent. @param {{notification?: AgentNotice, position: number}} props */
export function Confidence({ notification, position }) {
  if (!notification) return null;
  const { confidence, adjusted_from, paths } = notification;
  const adjusted = adjusted_from != null && ` (it said ${adjusted_from}, which did not fit its doubts)`;
  return html`<small>Confidence ${confidence}${adjusted}</small><${Files} paths=${paths} asOf=${position} />`;
}

/** A call that went well needs no badge. One that is `asked` about waits for its card.
 * @param {{entry: Call, asked?: boolean}} props */
export function ToolCall({ entry: { tool, arguments: given, status, result, files, ended }, asked }) {
  // The marks tell a model what is data. A person needs no telling.
  const output = result?.replace(/^<data source="[^"]*">\n([^]*)\n<\/data>/, "$1");
  const state = status ?? (asked ? "waiting" : "running");
  return html`
    <details class="tool">
      <summary>
        <code>${tool}</code><span class="gist">${gistOf(given)}</span>
        ${state !== "ok" && html`<${Badge} state=${state} />`}
      </summary>
      <small>Input</small><${Arguments} value=${given} />
      ${output != null && html`<small>Result</small><${Code} value=${output} />`}
      <${Files} paths=${files} asOf=${ended} />
    </details>`;
}

/** Whether one of the open `cards` is about this call. @param {Call} call @param {Card[]} cards */
export const isAsked = (call, cards) =>
  cards.some((card) =>
    card.kind === "tool"
      ? card.tool === call.tool && JSON.stringify(card.arguments) === JSON.stringify(call.arguments)
      : ASKING_TOOLS[card.kind] === call.tool,
  );

/** @param {Entry} entry @returns {View} */
function sentence(entry) {
  const who = entry.by ? ` by ${entry.by}` : "";
  switch (entry.kind) {
    case "edited":
      if (entry.goal) return `Edited${who}. Goal: ${entry.goal}`;
      return `Edited${who}. Budget: ${entry.budget ? money(entry.budget) : "none"}`;
    case "budget_added":
      return `${money(entry.credits)} added${who}`;
    case "note_withdrawn":
      return `A note was withdrawn${who}`;
    case "verdict":
      return `Report from ${entry.agent}: ${VERDICTS[entry.verdict]}${entry.feedback ? `. ${entry.feedback}` : ""}`;
    case "pausing":
      return `Pause pressed${who}`;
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

/** An entry of a task's timeline. `withdrawn` has the notes that were taken back.
 * @param {{entry: Entry, cards: Card[], withdrawn: Set<string>}} props */
export function Happening({ entry, cards, withdrawn }) {
  const { at } = entry;
  switch (entry.kind) {
    case "started":
      return html`
        <${Said} kind="task" author=${entry.by ?? "Deskhand"} at=${at} tags=${html`<${Badge} state="working">Task<//>`}
          plain text=${entry.goal} />`;
    case "note": {
      const looks = withdrawn.has(entry.id) && { kind: "void", tags: html`<${Badge} state="withdrawn" />` };
      return html`<${Said} author=${entry.author} at=${at} plain text=${entry.text} ...${looks} />`;
    }
    case "tool_call":
      return html`<${ToolCall} entry=${entry} asked=${isAsked(entry, cards)} />`;
    case "model_call": {
      const figures = [modelOf(entry), cost(entry), latency(entry.duration_ms), entry.error]
        .filter(Boolean)
        .join(" · ");
      return entry.text
        ? html`<${Said} author=${entry.agent} at=${at} tags=${html`<small>${figures}</small>`} text=${entry.text} />`
        : html`<${Aside} at=${at}>${figures}<//>`;
    }
    case "brief":
    case "report": {
      const tags = html`<${TaskLink} id=${entry.task}><small>Its task</small><//>`;
      const author = `${entry.kind === "brief" ? "Brief for" : "Report from"} ${entry.agent}`;
      return html`<${Said} kind=${entry.kind} author=${author} at=${at} tags=${tags} text=${entry.text} />`;
    }
    case "notification":
      return html`
        <${Said} author="Notice" at=${at} text=${entry.notification.message}>
          <${Confidence} notification=${entry.notification} position=${entry.position} />
        <//>`;
    case "ended":
      return html`
        <${Said} kind="summary" author="Ended" at=${at} tags=${html`<${Badge} state=${entry.outcome} />`}
          text=${entry.summary} />`;
    default:
      return html`<${Aside} at=${at}>${sentence(entry)}<//>`;
  }
}
