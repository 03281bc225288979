// The task bar. The server decides its label and its buttons.

import { useEffect, useMemo, useState } from "preact/hooks";
import { post } from "../lib/api.js";
import { count, duration, number, words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { dollars, money, spend } from "../lib/money.js";
import { CardView, Choices } from "./cards.js";
import { Button, Dialog, Opener } from "./controls.js";
import { Badge, Gauge, TaskLink, toneOf, Wait } from "./display.js";
import { Field } from "./fields.js";
import { WrittenFiles } from "./files.js";
import { Markdown } from "./markdown.js";
import { EditTask } from "./task_dialog.js";

/** `onStopped` gets the stopped bar, whose receipt outlives this one. A bar of the past is `frozen`.
 * @param {{bar: Bar, frozen?: boolean, onStopped?: (bar: Bar) => void}} props */
export function TaskBar({ bar, frozen, onStopped }) {
  const { mayEdit } = useDesk();
  const { credits, progress } = bar;
  const actions = frozen ? [] : bar.actions;
  /** @param {string} action */
  const button = (action) => html`<${Action} key=${action} action=${action} bar=${bar} onStopped=${onStopped} />`;
  const asOf = frozen ? bar.position : undefined;
  /** @param {Card} it */
  const card = (it) => html`<${CardView} key=${it.id} card=${it} mayAnswer=${mayEdit && !frozen} asOf=${asOf} />`;
  const gauge = credits.budget && html`<${Gauge} label="Budget spent" value=${credits.spent} most=${credits.budget} />`;
  const isBoundAbove = Boolean(bar.parent) && !credits.budget;
  const requirements = bar.requirements.map(({ status, requirement }) => ({ status, text: requirement }));
  const todos = bar.todos.map(({ status, phase, content }) => ({ status, text: `${phase}: ${content}` }));
  return html`
    <section class="bar ${toneOf(bar.state)}" aria-label="Task" data-subject=${bar.id}>
      <div class="bar-line">
        <strong class="bar-label" role="status">${bar.label}</strong>
        ${bar.cards.length > 1 && html`<${Badge} state="waiting">${count(bar.cards.length, "card")}<//>`}
        <div class="actions">${actions.map(button)}</div>
      </div>
      <${TaskLink} id=${bar.id}>${bar.goal}<//>
      <div class="bar-figures">
        <${Elapsed} bar=${bar} frozen=${frozen} /><span>${spend(credits)}${isBoundAbove && " of its own"}</span>
        ${gauge}
      </div>
      ${(bar.state === "working" || bar.waits_for) && html`<${WaitLine} bar=${bar} />`}
      ${bar.pause_detail && html`<p class="muted">${bar.pause_detail}</p>`}
      ${credits.needed != null && html`<p>The next step needs another ${money(credits.needed)}.</p>`}
      ${progress && !bar.summary && html`<${Progress} progress=${progress} />`}
      ${bar.summary && html`<p class="clamp muted">${bar.summary}</p>`}
      <${Checklist} title="Requirements" done="satisfied" items=${requirements} />
      <${Checklist} title="Todos" done="completed" items=${todos} />
      <${Choices} task=${bar.id} choices=${bar.choices} mayAnswer=${actions.includes("choose")} />
      ${bar.cards.map(card)}
    </section>`;
}

/** The line keeps its room between waits, or Pause and Stop would jump at every step. @param {{bar: Bar}} props */
const WaitLine = ({ bar: { waits_for, pausing } }) => html`
  <p class="muted wait-line">
    <${Wait} wait=${waits_for} />${pausing && `${waits_for ? " · " : ""}It pauses when the step in flight ends.`}
  </p>`;

/** @param {{progress: Progress}} props */
const Progress = ({ progress: { name, phase, calls_made, predicted_calls, summary, next } }) => html`
  <p class="muted">
    <b>${name}</b> · ${words(phase)} · ${calls_made} of about ${predicted_calls} calls<br />
    ${summary} Next: ${next}
  </p>`;

/** Counts on from the server's figure while the task runs. @param {{bar: Bar, frozen?: boolean}} props */
function Elapsed({ bar, frozen }) {
  const read = useMemo(() => Date.now(), [bar]);
  const [now, setNow] = useState(read);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const runs = !frozen && ["working", "waiting"].includes(bar.state);
  return html`<span title="Time worked">${duration(bar.elapsed_ms + (runs ? Math.max(0, now - read) : 0))}</span>`;
}

/** @param {{action: string, bar: Bar, onStopped?: (bar: Bar) => void}} props */
function Action({ action, bar, onStopped }) {
  /** @param {string} control */
  const press = (control, body = {}) => post(`/v1/tasks/${bar.id}/${control}`, body);
  const atLimit = bar.pause_reason === "limit";
  /** @param {Component} dialog */
  const opener = (dialog) => html`<${Opener} dialog=${dialog} with=${{ bar }}>${words(action)}<//>`;
  switch (action) {
    case "edit":
      return opener(EditTask);
    case "summary":
      return opener(Summary);
    case "continue":
      return opener(Continue);
    case "resume":
      return html`<${Button} tone="primary" act=${() => press("resume")}>${atLimit ? "Continue" : "Resume"}<//>`;
    case "add_budget": {
      const more = bar.credits.add ?? 0;
      return html`
        <${Button} tone="primary" act=${() => press("add-budget")}>Add ${number(more)} more (${dollars(more)})<//>`;
    }
    case "approve_all": {
      const answer = { cards: bar.cards.map((card) => card.id), decision: "approve" };
      return html`
        <${Button} tone="primary" subject=${answer.cards.join()} act=${() => press("cards", answer)}>Approve all<//>`;
    }
    case "stop":
      return html`
        <${Button} confirm=${bar.stop_question} detail="Calls in flight are aborted. This cannot be undone."
          act=${() => press("stop").then(onStopped)}>${atLimit ? "Abort" : "Stop"}<//>`;
    case "pause":
    case "clear":
      return html`<${Button} act=${() => press(action)}>${words(action)}<//>`;
    default:
      return null;
  }
}

/** @param {{bar: Bar, close: () => void}} props */
const Summary = ({ bar, close }) =>
  html`
    <${Dialog} title=${bar.label} close=${close}>
      <${Markdown} text=${bar.summary ?? ""} />
      <${WrittenFiles} bar=${bar} />
    <//>`;

/** @param {{bar: Bar, close: () => void}} props */
function Continue({ bar, close }) {
  const [text, setText] = useState("");
  const act = () => post(`/v1/tasks/${bar.id}/continue`, { text });
  return html`
    <${Dialog} title="Continue the task" submit="Send and continue" act=${act} close=${close}>
      <${Field} label="Tell it what to do next…" rows=${4} required value=${text} set=${setText} />
    <//>`;
}

/** @param {{title: string, done: string, items: {status: string, text: string}[]}} props */
const Checklist = ({ title, done, items }) =>
  items.length > 0 &&
  html`
    <details>
      <summary>${title}: ${items.filter((item) => item.status === done).length} of ${items.length} ${done}</summary>
      <ul class="plain">${items.map((item) => html`<li><${Badge} state=${item.status} /> ${item.text}</li>`)}</ul>
    </details>`;
