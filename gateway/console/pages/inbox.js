// Every open card and unanswered choice, oldest first.

import { useState } from "preact/hooks";
import { post, sessionPath } from "../lib/api.js";
import { sessionName } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { go } from "../lib/route.js";
import { CardView, Choices } from "../parts/cards.js";
import { Form } from "../parts/controls.js";
import { PageHead, Show, TaskLink, When } from "../parts/display.js";
import { Field } from "../parts/fields.js";
import { Markdown } from "../parts/markdown.js";

/** @param {{item: InboxItem}} props */
function Item({ item: { session, task, goal, card, summary, choices, since } }) {
  const { link, mayEdit } = useDesk();
  return html`
    <section class="panel">
      <header>
        <${TaskLink} id=${task}>${card?.kind === "plan" ? card.title : goal || "A reply in chat"}<//>
        ${sessionPath(session) !== "inbox" && html`<a href=${link(sessionPath(session))}>${sessionName(session)}</a>`}
      </header>
      ${
        card
          ? html`<${CardView} card=${card} mayAnswer=${mayEdit} />`
          : html`
            <article class="card">
              <header><strong>Needs your call</strong><${When} at=${since} /></header>
              <${Markdown} text=${summary ?? ""} /><${Choices} task=${task} choices=${choices} mayAnswer=${mayEdit} />
            </article>`
      }
    </section>`;
}

export function Inbox() {
  const { project, path, link, mayEdit } = useDesk();
  /** @type {Paged<InboxItem>} */
  const items = useList(`/v1/inbox?project=${project.name}`, of("task"));
  const [text, setText] = useState("");
  const send = async () => {
    go(link(sessionPath(/** @type {Api["PostedMessage"]} */ (await post(`${path}/inbox`, { text })).session)));
    setText("");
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
