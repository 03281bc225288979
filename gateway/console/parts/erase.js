// Asks before an erasure, and shows all that would go.

import { useState } from "preact/hooks";
import { request, withQuery, write } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { once, useLoad } from "../lib/load.js";
import { showNote } from "../lib/note.js";
import { forgetTimelines } from "../lib/timelines.js";
import { Dialog, Opener } from "./controls.js";
import { Show, TaskLink } from "./display.js";
import { Field } from "./fields.js";

/** @param {{erasure: Api["Erasure"]}} props */
function Reach({ erasure: { files, hashes, tasks, messages, notes, written } }) {
  const { link } = useDesk();
  /** @param {View[]} items */
  const all = (items) => items.length > 0 && html`<span class="times">${items}</span>`;
  const facts = {
    Files: files.join(", "),
    Versions: hashes.length,
    "Tasks and chats": all(tasks.map((id, at) => html`<${TaskLink} id=${id}>${at + 1}<//>`)),
    Messages: messages,
    "Notes that rest on it, and stay": all(
      notes.map((id, at) => html`<a href=${link(`notes/${id}`)}>Note ${at + 1}</a>`),
    ),
    "Files that they wrote, which stay": written.join(", "),
  };
  const lines = Object.entries(facts).filter(([, fact]) => fact);
  return html`<dl>${lines.map(([name, fact]) => html`<dt>${name}</dt><dd>${fact}</dd>`)}</dl>`;
}

/** @param {{what: string, address: string, close: () => void}} props */
function EraseDialog({ what, address, close }) {
  const [reason, setReason] = useState("");
  const look = () => request(withQuery(address, { erase: true, preview: true }), { method: "DELETE" });
  /** @type {Loaded<Api["Erasure"]>} */
  const preview = useLoad(address, look, once);
  const erase = async () => {
    if (!preview.data) throw new Error("Wait until it shows what would go.");
    const terms = { erase: true, reason, despite_notes: preview.data.notes.length > 0 };
    const { state } = await write("DELETE", withQuery(address, terms));
    forgetTimelines();
    showNote(state === "done" ? "Erased." : "The erasure goes on. Settings show when it is done.");
  };
  return html`
    <${Dialog} title="Erase ${what} for good?" submit="Erase" tone="danger" act=${erase} close=${close}>
      <p>This cannot be undone. The tasks below stop, and lose all their words. Earlier backups still hold it.</p>
      <${Show} of=${preview} show=${() => html`<${Reach} erasure=${preview.data} />`} />
      <${Field} label="Reason" hint="It is kept, with who erased what." value=${reason} set=${setReason} />
    <//>`;
}

/** Only admins get it. @param {{what: string, address: string, tone?: string, children: View}} props */
export const EraseButton = ({ what, address, tone, children }) =>
  useDesk().isAdmin &&
  html`<${Opener} dialog=${EraseDialog} with=${{ what, address }} tone=${tone} label="Erase ${what}">${children}<//>`;
