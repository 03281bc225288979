// For admins: what the project keeps, what was erased, and who changed what.

import { useState } from "preact/hooks";
import { escapePath, write } from "../../lib/api.js";
import { words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { of, polled, useGet, useList } from "../../lib/load.js";
import { Dialog, Opener } from "../../parts/controls.js";
import { Code, Empty, Panel, Show, When } from "../../parts/display.js";
import { EraseButton } from "../../parts/erase.js";
import { Field, useFields } from "../../parts/fields.js";
import { Listing } from "../../parts/table.js";

/** @type {Column<Api["Erasure"]>[]} */
const ERASURES = [
  { title: "What", cell: (it) => `${it.subject}${it.state === "done" ? "" : ", under way"}` },
  { title: "Reason", cell: (it) => it.reason },
  { title: "By", cell: (it) => it.by ?? "Deskhand" },
  { title: "When", figure: true, cell: (it) => html`<${When} at=${it.at} />` },
];

/** @type {Column<Api["SettingChange"]>[]} */
const CHANGES = [
  { title: "What", cell: (it) => it.subject },
  {
    title: "Change",
    cell: (it) => html`<details><summary>${words(it.type)}</summary><${Code} value=${it.details} /></details>`,
  },
  { title: "By", cell: (it) => it.by ?? "Deskhand" },
  { title: "When", figure: true, cell: (it) => html`<${When} at=${it.at} />` },
];

/** @param {{saved: Api["Retention"], close: () => void}} props */
function RetentionDialog({ saved, close }) {
  const { path } = useDesk();
  const { values, bind } = useFields({ days: saved.days ?? "", hold: saved.hold ?? "" });
  const body = () => ({ days: values.days === "" ? null : Number(values.days), hold: values.hold.trim() || null });
  return html`
    <${Dialog} title="Retention" submit="Save" act=${() => write("PUT", `${path}/retention`, body())} close=${close}>
      <${Field} label="Days to keep ended tasks" type="number" min="1" placeholder="For ever" ...${bind("days")}
        hint="Older ones are erased within a day, for good. Files and notes stay." />
      <${Field} label="Hold" placeholder="None" ...${bind("hold")}
        hint="While this has a reason, nothing can be erased." />
    <//>`;
}

export function Audit() {
  const { path, isAdmin } = useDesk();
  const [file, setFile] = useState("");
  /** @type {Loaded<Api["Retention"]>} */
  const retention = useGet(`${path}/retention`, polled());
  const erasures = useList(isAdmin ? `${path}/erasures` : null, polled());
  const changes = useList(isAdmin ? `${path}/changes` : null, polled(of("project")), 50);
  /** @param {Api["Retention"]} saved */
  const kept = ({ days, hold }) =>
    html`<p>Ended tasks are kept for ${days ? `${days} days` : "ever"}. ${hold && `Erasure is on hold: ${hold}`}</p>`;
  const change = html`<${Opener} dialog=${RetentionDialog} with=${{ saved: retention.data }}>Change<//>`;
  const byPath = html`
    <${Field} label="Path of a file, even a removed one" value=${file} set=${setFile} />
    ${file && html`<${EraseButton} what=${file} address="${path}/files/${escapePath(file)}">Erase<//>`}`;
  const lists = html`
    <${Panel} title="Erasures" actions=${byPath}>
      <${Listing} of=${erasures} label="Erasures" columns=${ERASURES} empty="Nothing has been erased." />
    <//>
    <${Panel} title="Changes to access and settings">
      <${Listing} of=${changes} label="Changes" columns=${CHANGES} empty="Nothing has changed." />
    <//>`;
  return html`
    <${Panel} title="Retention" actions=${isAdmin && retention.data && change}>
      <${Show} of=${retention} show=${kept} />
    <//>
    ${isAdmin ? lists : html`<${Empty}>Admins also see erasures, and changes to access and settings.<//>`}`;
}
