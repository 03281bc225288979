// Cards and choices: what only a person can answer.

import { useState } from "preact/hooks";
import { post } from "../lib/api.js";
import { words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { money } from "../lib/money.js";
import { Button } from "./controls.js";
import { Arguments, Badge, When } from "./display.js";
import { Files, PinnedFiles } from "./files.js";
import { Markdown } from "./markdown.js";

/** @type {Record<string, string>} */
const ASKS = { sign_off: "asks for your sign-off", question: "has a question" };
/** Each option's button, and the decision that goes with it. @type {Record<string, string[]>} */
const OPTIONS = {
  revise_in_chat: ["Revise in chat", "deny"],
  run_once: ["Run once", "approve"],
  run_as_goal: ["Run as Goal", "approve"],
  approve: ["Approve", "approve"],
  request_changes: ["Request changes", "deny"],
  reject: ["Reject", "deny"],
};

/** @param {Card} card */
function titleOf({ kind, agent, tool, title }) {
  if (kind === "tool") return html`${agent} wants to run <code>${tool}</code>`;
  // A plan's text opens with its own title.
  if (kind === "plan") return "A plan to approve";
  return title ?? `${agent} ${ASKS[kind]}`;
}

export const RunBudget = () =>
  html`<small>A run gets the project's default budget, ${money(useDesk().project.default_budget)}.</small>`;

/** @param {{card: Card, mayAnswer: boolean}} props */
export function CardView({ card, mayAnswer }) {
  const [reason, setReason] = useState("");
  /** @param {string} label @param {string} decision @param {string} [option] */
  const button = (label, decision, option) => {
    const act = () =>
      post(`/v1/tasks/${card.task}/cards`, { cards: [card.id], decision, option, reason: reason || undefined });
    return html`<${Button} tone=${decision === "approve" ? "primary" : ""} act=${act}>${label}<//>`;
  };
  const buttons = card.options?.length
    ? card.options.map((option) =>
        button(OPTIONS[option]?.[0] ?? words(option), OPTIONS[option]?.[1] ?? "approve", option),
      )
    : [button("Approve", "approve"), button("Deny", "deny")];
  const budget = card.tool === "task_start" ? Number(/** @type {Json} */ (card.arguments)?.budget) : 0;
  const hint = card.kind === "question" ? "Your answer" : "Reason or feedback (optional)";
  /** @param {EventOn<HTMLInputElement>} event */
  const onInput = (event) => setReason(event.currentTarget.value);
  return html`
    <article class="card">
      <header><strong>${titleOf(card)}</strong><${When} at=${card.opened_at} /></header>
      ${card.summary && html`<${Markdown} text=${card.summary} />`}
      ${card.kind === "tool" && html`<${Arguments} value=${card.arguments} />`}
      ${card.price && html`<small>The price was ${card.price}. An approval lapses if it has moved too far.</small>`}
      ${card.kind === "plan" && html`<${RunBudget} />`}
      ${budget > 0 && html`<p>The task may spend <b>${money(budget)}</b>.</p>`}
      ${card.versions?.length ? html`<${PinnedFiles} pins=${card.versions} />` : html`<${Files} paths=${card.paths} />`}
      ${
        mayAnswer &&
        html`
          <div class="answer">
            <input aria-label=${hint} placeholder=${hint} value=${reason} onInput=${onInput} />
            ${buttons}
          </div>`
      }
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
