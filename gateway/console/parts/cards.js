// Cards and choices: what only a person can answer.

import { post } from "../lib/api.js";
import { ADDRESS } from "../lib/calls.js";
import { html, useDesk } from "../lib/html.js";
import { once, useGet } from "../lib/load.js";
import { money } from "../lib/money.js";
import { Answer } from "./answer.js";
import { Button } from "./controls.js";
import { Arguments, Badge, When } from "./display.js";
import { Files, PinnedFiles } from "./files.js";
import { Markdown } from "./markdown.js";
import { NoteBody } from "./note_body.js";

/** @type {Record<string, string>} */
const ASKS = { sign_off: "asks for your sign-off", question: "has a question" };

/** @param {Card} card */
function titleOf({ kind, agent, tool, title, proposal }) {
  if (kind === "tool" && !proposal) return html`${agent} wants to run <code>${tool}</code>`;
  // A plan's text opens with its own title.
  if (kind === "plan") return "A plan to approve";
  return title ?? `${agent} ${ASKS[kind]}`;
}

export const RunBudget = () =>
  html`<small>A run gets the project's default budget, ${money(useDesk().project.default_budget)}.</small>`;

/** A call's address goes with the buttons, which stay in sight over the rest of a long card.
 * @param {Card} card @returns {{address?: Json, rest?: unknown}} */
function partsOf({ arguments: given }) {
  const fields = Object.entries(given?.constructor === Object ? given : {});
  const [address, rest] = [true, false].map((wanted) => fields.filter(([name]) => ADDRESS.includes(name) === wanted));
  if (address.length === 0) return { rest: given };
  return { address: Object.fromEntries(address), rest: rest.length > 0 ? Object.fromEntries(rest) : undefined };
}

/** The very note that an approval publishes. Once its card has closed, the card's own text stands in.
 * @param {{card: Card}} props */
function Proposal({ card: { id, task, summary, not_by } }) {
  /** @type {Loaded<Api["NotePreview"]>} */
  const { data } = useGet(`${useDesk().path}/note-previews/${task}/${id}`, once);
  return html`
    ${data ? html`<${NoteBody} ...${data} />` : html`<${Markdown} text=${summary ?? ""} />`}
    ${not_by && html`<small>Someone other than ${not_by} has to approve it.</small>`}`;
}

/** With `asOf`, its files open as they were at that position.
 * @param {{card: Card, mayAnswer: boolean, asOf?: number}} props */
export function CardView({ card, mayAnswer, asOf }) {
  const { address, rest } =
    card.kind !== "tool" || card.proposal ? {} : mayAnswer ? partsOf(card) : { rest: card.arguments };
  const budget = card.tool === "task_start" ? Number(/** @type {Json} */ (card.arguments)?.budget) : 0;
  return html`
    <article class="card">
      <header><strong>${titleOf(card)}</strong><${When} at=${card.opened_at} /></header>
      ${card.proposal ? html`<${Proposal} card=${card} />` : card.summary && html`<${Markdown} text=${card.summary} />`}
      ${rest !== undefined && html`<${Arguments} value=${rest} />`}
      ${card.price && html`<small>The price was ${card.price}. An approval lapses if it has moved too far.</small>`}
      ${card.kind === "plan" && html`<${RunBudget} />`}
      ${budget > 0 && html`<p>The task may spend <b>${money(budget)}</b>.</p>`}
      ${
        card.versions?.length
          ? html`<${PinnedFiles} pins=${card.versions} />`
          : html`
        <${Files} paths=${card.paths} asOf=${asOf} />`
      }
      ${mayAnswer && html`<${Answer} card=${card} address=${address} />`}
    </article>`;
}

/** @param {{task: string, choices: Choice[], mayAnswer: boolean}} props */
export function Choices({ task, choices, mayAnswer }) {
  /** @param {Choice} choice */
  const choice = ({ letter, text, recommended, ends_task }) => {
    const content = html`
      <b>${letter}</b><span>${text}${ends_task && html` <small>(ends the task)</small>`}</span>
      ${recommended && html`<${Badge} state="ok">Recommended<//>`}`;
    const act = () => post(`/v1/tasks/${task}/choose`, { letter });
    return mayAnswer
      ? html`<${Button} tone="choice" act=${act}>${content}<//>`
      : html`<div class="choice">${content}</div>`;
  };
  const subject = JSON.stringify([task, choices]);
  return choices.length > 0 && html`<div class="choices" data-subject=${subject}>${choices.map(choice)}</div>`;
}
