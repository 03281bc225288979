// A list of named things, each of which can be added, edited and removed.

import { write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, useList } from "../../lib/load.js";
import { useSave } from "../../lib/save.js";
import { Dialog, Opener } from "../../parts/controls.js";
import { Panel, Show } from "../../parts/display.js";
import { NameField } from "../../parts/fields.js";
import { Listing } from "../../parts/table.js";

/** @param {{kind: string, name: string, close: () => void}} props */
function Removal({ kind, name, close }) {
  const address = `${useDesk().path}/${kind}/${name}`;
  const hasUses = kind !== "members";
  const uses = useList(hasUses ? `${address}/uses` : null, of("automation", "channel"));
  /** @param {Api["Use"][]} users */
  const show = (users) =>
    users.length === 0
      ? html`<p>No automation or channel uses it.</p>`
      : html`<p>These use it, and will not work as they do now:</p><ul>${users.map(
          (it) => html`
        <li>The ${it.kind} ${it.name}</li>`,
        )}</ul>`;
  return html`
    <${Dialog} title="Remove ${name}?" submit="Remove" tone="danger" act=${() => write("DELETE", address)}
      close=${close}>
      ${hasUses && html`<${Show} of=${uses} show=${show} />`}
    <//>`;
}

/** `kind` is the collection's path in the project. `dialog` gets the `saved` item, if there is one, and `close`.
 * @param {{title: string, kind: string, noun: string, empty: string, mayChange: boolean, columns: Column<Json>[],
 *   dialog: Component}} props */
export function Collection({ title, kind, noun, empty, mayChange, columns, dialog }) {
  const { path } = useDesk();
  /** @param {{name: string}} item */
  const actions = (item) => html`
    <div class="actions">
      <${Opener} label="Edit ${item.name}" dialog=${dialog} with=${{ saved: item }}>Edit<//>
      <${Opener} label="Remove ${item.name}" dialog=${Removal} with=${{ kind, name: item.name }}>Remove<//>
    </div>`;
  /** @type {Column<Json>[]} */
  const all = [{ title: "Name", cell: (item) => html`<b>${item.name}</b>` }, ...columns];
  return html`
    <${Panel} title=${title} actions=${mayChange && html`<${Opener} tone="primary" dialog=${dialog}>New ${noun}<//>`}>
      <${Listing} of=${useList(`${path}/${kind}`, of("project", "agent", "channel"))} label=${title} empty=${empty}
        columns=${mayChange ? [...all, { title: "Actions", figure: true, cell: actions }] : all} />
    <//>`;
}

/** Saves `body` under the name in `name`'s field, as `useSave` does.
 * @param {{kind: string, noun: string, saved?: Json, name: Json, body: () => object, maps?: string[],
 *   close: () => void, children: View}} props */
export function ItemDialog({ kind, noun, saved, name, body, maps, close, children }) {
  const { path } = useDesk();
  const save = useSave(saved, { maps });
  const act = () => save(`${path}/${kind}/${name.value}`, body());
  return html`
    <${Dialog} title=${saved ? `Edit ${saved.name}` : `New ${noun}`} submit="Save" act=${act} close=${close}>
      ${!saved && html`<${NameField} ...${name} />`}
      ${children}
    <//>`;
}
