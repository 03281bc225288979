// A team's rounds: who has what, how each stands, and what each has spent.

import { html } from "../lib/html.js";
import { amount } from "../lib/money.js";
import { Badge, Panel, TaskLink } from "./display.js";
import { Markdown } from "./markdown.js";

/** @type {Record<string, string>} */
export const VERDICTS = { accept: "Accepted", revise: "Sent back", drop: "Dropped" };

/** @param {{assignment: Assignment}} props */
const Work = ({ assignment: { task, member, brief, attempt, feedback, state, report, verdict, shortened } }) => html`
  <details class="assignment">
    <summary>
      <b>${member}</b>${attempt > 1 && html`<small>attempt ${attempt}</small>`}
      <${Badge} state=${verdict ?? state}>${verdict && VERDICTS[verdict]}<//>
    </summary>
    <dl>
      <dt>Brief</dt><dd><${TaskLink} id=${task}>${brief}<//></dd>
      ${feedback && html`<dt>Feedback</dt><dd>${feedback}</dd>`}
      ${report && html`<dt>Report</dt><dd><${Markdown} text=${report} /></dd>`}
    </dl>
    ${shortened && html`<p>These texts are shortened. The timeline has them whole.</p>`}
  </details>`;

/** @param {{bar: Bar}} props */
export function Rounds({ bar: { rounds, spend_by_member: members } }) {
  const most = Math.max(...members.map((member) => member.credits));
  return (
    rounds.length > 0 &&
    html`
      <${Panel} title="Rounds">
        <ol class="rounds">
          ${rounds.map(
            ({ number: round, assignments }) => html`
              <li key=${round}>
                <h3>Round ${round}</h3>
                ${assignments.map((it) => html`<${Work} key=${it.task} assignment=${it} />`)}
              </li>`,
          )}
        </ol>
      <//>
      <${Panel} title="Spend by member">
        <div class="shares">
          ${members.map(
            ({ member, credits }) => html`
              <span>${member}</span>
              <progress aria-label=${member} value=${credits} max=${most || 1} />
              <span class="figure">${amount(credits)}</span>`,
          )}
        </div>
      <//>`
  );
}
