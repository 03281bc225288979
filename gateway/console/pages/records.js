// A session's decisions and work items.

import { post } from "../lib/api.js";
import { words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { useSave } from "../lib/save.js";
import { Button, Dialog, Opener } from "../parts/controls.js";
import { Badge, PageHead, Panel, When } from "../parts/display.js";
import { Field, named, Pick, useFields } from "../parts/fields.js";
import { Listing } from "../parts/table.js";

const PRIORITIES = named("low", "normal", "high");
const STATUSES = named("pending", "in_progress", "completed", "blocked", "cancelled");

/** @param {string} title @param {string} [text] */
const titled = (title, text) => html`<b class="clamp">${title}</b>${text && html`<p class="typed">${text}</p>`}`;

/** @param {{rest: string[]}} props */
export function Records({ rest: [kind, name] }) {
  const { path, link } = useDesk();
  const session = `${kind}/${name}`;
  const title = { agents: name, channels: `#${name}` }[kind] ?? "a side session";
  return html`
    <div class="page">
      <${PageHead} title="Decisions and work items" note=${html`Of <a href=${link(session)}>${title}</a>`} />
      <${Decisions} address="${path}/${session}/decisions" />
      <${WorkItems} address="${path}/${session}/items" />
    </div>`;
}

/** @param {{address: string}} props */
function Decisions({ address }) {
  const { mayEdit } = useDesk();
  /** @param {Decision} it */
  const actions = (it) =>
    it.status === "active" &&
    html`
      <div class="actions">
        <${Opener} dialog=${DecisionDialog} with=${{ address, old: it }}>Supersede<//>
        <${Button} confirm="Archive this decision?" detail="Later turns no longer get it."
          act=${() => post(`${address}/${it.id}/archive`)}>Archive<//>
      </div>`;
  /** @type {Column<Decision>[]} */
  const columns = [
    { title: "Decision", cell: (it) => html`${titled(it.title, it.text)}<small>${it.rationale}</small>` },
    { title: "Priority", cell: (it) => words(it.priority ?? "normal") },
    { title: "Status", cell: (it) => html`<${Badge} state=${it.status} />` },
  ];
  if (mayEdit) columns.push({ title: "Actions", figure: true, cell: actions });
  const add = mayEdit && html`<${Opener} dialog=${DecisionDialog} with=${{ address }}>New decision<//>`;
  return html`
    <${Panel} title="Decisions" actions=${add}>
      <${Listing} of=${useList(address, of("notebook"))} label="Decisions" columns=${columns}
        empty="There is no decision yet. An active one goes into every later turn of this session." />
    <//>`;
}

/** With `old`, the new decision supersedes that one.
 * @param {{address: string, old?: Decision, close: () => void}} props */
function DecisionDialog({ address, old, close }) {
  const { values, bind } = useFields({ priority: "normal", ...old });
  const { title, text, priority, rationale } = values;
  const act = () => post(address, { title, text, priority, rationale, supersedes: old?.id });
  return html`
    <${Dialog} title=${old ? "Supersede the decision" : "New decision"} submit="Save" act=${act} close=${close}>
      <${Field} label="Title" required placeholder="Currency" ...${bind("title")} />
      <${Field} label="What was decided?" rows=${3} required placeholder="Quote every price in euros."
        ...${bind("text")} />
      <${Field} label="Why?" hint="Optional." ...${bind("rationale")} />
      <${Pick} label="Priority" options=${PRIORITIES} ...${bind("priority")} />
    <//>`;
}

/** @param {{address: string}} props */
function WorkItems({ address }) {
  const { mayEdit } = useDesk();
  /** @type {Column<WorkItem>[]} */
  const columns = [
    { title: "Work item", cell: (it) => titled(it.title, it.description) },
    { title: "Status", cell: (it) => html`<${Badge} state=${it.status} />` },
    { title: "Changed", figure: true, cell: (it) => html`<${When} at=${it.updated_at} />` },
  ];
  /** @param {WorkItem} saved */
  const edit = (saved) => html`<${Opener} dialog=${WorkItemDialog} with=${{ address, saved }}>Edit<//>`;
  if (mayEdit) columns.push({ title: "Actions", figure: true, cell: edit });
  const add = mayEdit && html`<${Opener} dialog=${WorkItemDialog} with=${{ address }}>New work item<//>`;
  return html`
    <${Panel} title="Work items" actions=${add}>
      <${Listing} of=${useList(address, of("notebook"))} label="Work items" columns=${columns}
        empty="There is no work item yet. One is a record of something to do, and starts nothing." />
    <//>`;
}

/** @param {{address: string, saved?: WorkItem, close: () => void}} props */
function WorkItemDialog({ address, saved, close }) {
  const { values, bind } = useFields({ status: "pending", ...saved });
  const { title, description, status } = values;
  const body = { title, description, status };
  const save = useSave(saved, { method: "PATCH" });
  const act = () => (saved ? save(`${address}/${saved.id}`, body) : post(address, body));
  return html`
    <${Dialog} title=${saved ? "Edit work item" : "New work item"} submit="Save" act=${act} close=${close}>
      <${Field} label="Title" required ...${bind("title")} />
      <${Field} label="Description" rows=${3} hint="Optional." ...${bind("description")} />
      <${Pick} label="Status" options=${STATUSES} ...${bind("status")} />
    <//>`;
}
