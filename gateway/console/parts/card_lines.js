// The record of a card: who asked for what, and who answered.

import { gistOf } from "../lib/calls.js";
import { words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { When } from "./display.js";

/** @type {Record<string, string>} */
const ASKED = { sign_off: "for a sign-off", question: "a question", plan: "about the plan", review: "for a review" };

/** @param {CardRecord} card */
function wish({ kind, tool, title, arguments: given }) {
  if (kind === "tool") return html`to run <code>${`${tool} ${gistOf(given)}`.trim()}</code>`;
  return `${ASKED[kind]}: “${/[^#\s].*/.exec(title ?? "")?.[0] ?? ""}”`;
}

/** @param {CardRecord} card @param {Api["CardClosing"]} closing */
function outcome({ kind }, { decision, option, by }) {
  if (!decision) return `Withdrawn${by ? ` by ${by}` : ""}`;
  if (option && option !== "approve") return `${by} chose “${words(option)}”`;
  return `${decision === "deny" ? "Denied" : kind === "question" ? "Answered" : "Approved"} by ${by}`;
}

/** @param {{card: CardRecord}} props */
export const Asked = ({ card }) => html`
  <p class="aside"><span>${card.agent ?? "Deskhand"} asked ${wish(card)}</span><${When} at=${card.at} /></p>`;

/** @param {{card: CardRecord}} props */
export const Closed = ({ card, card: { closed } }) =>
  closed &&
  html`
    <p class="aside">
      <span>
        <b>${outcome(card, closed)}</b>: ${card.agent ?? "Deskhand"} had asked ${wish(card)}
        ${closed.reason && html`<q class="typed reason">${closed.reason}</q>`}
      </span>
      <${When} at=${closed.at} />
    </p>`;
