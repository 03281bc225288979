// What stands in for a bar in a chat. It is under the composer, where a growing reply does not move it.

import { post } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { money, share } from "../lib/money.js";
import { Button } from "./controls.js";

/** @param {{view: Session}} props */
export function ChatLine({ view: { chats, chat } }) {
  const { mayEdit } = useDesk();
  const { spent, last_reply, budget, replying } = chat;
  const interrupt = () => Promise.all(chats.map((id) => post(`/v1/tasks/${id}/abort-turn`)));
  const figures =
    spent > 0 || replying
      ? `${replying ? "This" : "Last"} reply: ${share(last_reply, budget)} · All chat: ${money(spent)}`
      : `A chat reply costs at most ${money(budget)}.`;
  return html`
    <div class="aside chat-line">
      <span>${figures}</span>
      ${mayEdit && replying && html`<${Button} tone="link" act=${interrupt}>Interrupt<//>`}
    </div>`;
}
