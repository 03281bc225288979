// The notes that a task published, each linked to the version that it wrote.

import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { Badge, Panel } from "./display.js";

/** With `until`, it shows them as they were published by that time. @param {{task: string, until?: string}} props */
export function PublishedNotes({ task, until }) {
  const { link } = useDesk();
  const all = /** @type {Paged<Note>} */ (useList(`/v1/tasks/${task}/notes`, of("note"))).data ?? [];
  const notes = all.filter(({ published_at }) => !until || Date.parse(published_at) <= Date.parse(until));
  /** @param {Note} note */
  const item = ({ id, version, title, state }) =>
    html`<li><a href=${link(`notes/${id}?version=${version}`)}>${title}</a> ${
      !until &&
      html`
      <${Badge} state=${state} />`
    }</li>`;
  return notes.length > 0 && html`<${Panel} title="Published"><ul class="plain">${notes.map(item)}</ul><//>`;
}
