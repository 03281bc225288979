// Every open card, unanswered choice and task that paused itself, oldest first.

import { post, sessionPath } from "../lib/api.js";
import { useDraft } from "../lib/drafts.js";
import { reason, sessionName } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { go } from "../lib/route.js";
import { CardView, Choices } from "../parts/cards.js";
import { Button, Form } from "../parts/controls.js";
import { PageHead, Show, TaskLink, When } from "../parts/display.js";
import { Field } from "../parts/fields.js";
import { Markdown } from "../parts/markdown.js";

/** @param {{item: InboxItem}} props */
function Paused({ item: { task, card, paused, since } }) {
  const title = card ? "Its task is paused" : `Paused: ${reason(paused?.reason ?? "")}`;
  const resume = html`<${Button} subject=${task} act=${() => post(`/v1/tasks/${task}/resume`)}>Resume<//>`;
  return html`
    <article class="card">
      <header><strong>${title}</strong>${!card && html`<${When} at=${since} />`}</header>
      <div class="answer">
        <p>${paused?.detail}${card && " An answer takes effect once it is resumed."}</p>
        ${useDesk().mayEdit && resume}
      </div>
    </article>`;
}

/** @param {{item: InboxItem}} props */
function Item({ item, item: { session, task, goal, card, summary, choices, since, paused } }) {
  const { link, mayEdit } = useDesk();
  const call = html`
    <article class="card">
      <header><strong>Needs your call</strong><${When} at=${since} /></header>
      <${Markdown} text=${summary ?? ""} /><${Choices} task=${task} choices=${choices} mayAnswer=${mayEdit} />
    </article>`;
  return html`
    <section class="panel">
      <header>
        <${TaskLink} id=${task}>${card?.kind === "plan" ? card.title : goal || "A reply in chat"}<//>
        ${sessionPath(session) !== "inbox" && html`<a href=${link(sessionPath(session))}>${sessionName(session)}</a>`}
      </header>
      ${paused && html`<${Paused} item=${item} />`}
      ${card ? html`<${CardView} card=${card} mayAnswer=${mayEdit} />` : !paused && call}
    </section>`;
}

export function Inbox() {
  const { project, path, link, mayEdit } = useDesk();
  /** @type {Paged<InboxItem>} */
  const items = useList(`/v1/inbox?project=${project.name}`, of("task"));
  const { text, set: setText, sent } = useDraft("inbox");
  const send = async () => {
    go(link(sessionPath(/** @type {Api["PostedMessage"]} */ (await post(`${path}/inbox`, { text })).session)));
    sent(text);
  };
  /** @param {InboxItem[]} all */
  const show = (all) => all.map((item) => html`<${Item} key=${item.card?.id ?? item.task} item=${item} />`);
  return html`
    <div class="page narrow">
      <${PageHead} title="Inbox" note="What only a person can answer, oldest first. Waiting costs nothing." />
      <${Show} of=${items} empty="Nothing is waiting for you." show=${show} />
      ${
        mayEdit &&
        html`
          <${Form} inline act=${send} submit="Send" tone="">
            <${Field} label="Write to the desk" required placeholder="It goes to whichever session it belongs to"
              value=${text} set=${setText} />
          <//>`
      }
    </div>`;
}
