// What stands in for a bar in a chat. It is under the composer, where a growing reply does not move it.

import { post } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { Button } from "./controls.js";

/** @param {{view: Session}} props */
export function ChatLine({ view: { chats, status } }) {
  const interrupt = () => Promise.all(chats.map((id) => post(`/v1/tasks/${id}/abort-turn`)));
  const mayInterrupt = useDesk().mayEdit && status === "replying";
  return html`
    <div class="aside chat-line">
      ${mayInterrupt && html`<${Button} tone="link" act=${interrupt}>Interrupt<//>`}
    </div>`;
}
