// The project's members, and for the owner everyone in the workspace.

import { useState } from "preact/hooks";
import { post, write } from "../../lib/api.js";
import { words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, of, useGet, useList } from "../../lib/load.js";
import { Button, Dialog, Opener, Pick, useFields } from "../../parts/controls.js";
import { Badge, Empty, Listing, Panel, Secret, Show } from "../../parts/display.js";
import { Collection, ItemDialog } from "./collection.js";

const ROLES = [
  ["viewer", "Viewer: reads"],
  ["editor", "Editor: gives tasks and answers cards"],
  ["admin", "Admin: also manages agents and members"],
];

export function Members() {
  const { isAdmin, me } = useDesk();
  const columns = [{ title: "Role", cell: (member) => words(member.role) }];
  return html`
    <${Collection} title="Members" kind="members" noun="member" mayChange=${isAdmin} columns=${columns}
      dialog=${MemberDialog} empty="Only the workspace's owner is here so far." />
    ${me.owner && isAdmin && html`<${People} />`}`;
}

/** @param {{saved?: Json, close: () => void}} props */
function MemberDialog({ saved, close }) {
  const { values, bind } = useFields({ role: "editor", ...saved });
  return html`
    <${ItemDialog} kind="members" noun="member" saved=${saved} name=${bind("name")}
      body=${() => ({ role: values.role })} close=${close}>
      <${Pick} label="Role" options=${ROLES} ...${bind("role")} />
      ${!saved && html`<small>Someone new then needs a sign-in link, which the owner makes on this page.</small>`}
    <//>`;
}

function People() {
  const { me } = useDesk();
  const [address, setAddress] = useState("");
  const makeLink = async (person) => setAddress((await post("/v1/sign-in-links", { person })).url);
  /** @param {Json} person */
  const actions = ({ name, active }) =>
    name !== me.name &&
    html`
      <div class="actions">
        ${
          active
            ? html`
              <${Button} act=${() => makeLink(name)}>Sign-in link<//>
              <${Button} confirm="Deactivate ${name}?" detail="Their tokens and Slack link stop working at once."
                act=${() => post(`/v1/people/${name}/deactivate`)}>
                Deactivate
              <//>`
            : html`
              <${Opener} dialog=${HandOver} with=${{ person: name }}>Hand over<//>
              <${Button} act=${() => write("PUT", `/v1/people/${name}`, {})}>Reactivate<//>`
        }
      </div>`;
  /** @type {Column<Json>[]} */
  const columns = [
    { title: "Name", cell: (person) => html`<b>${person.name}</b>` },
    {
      title: "State",
      cell: (person) =>
        html`<${Badge} state=${person.active ? "on" : "off"}>${person.active ? "Active" : "Deactivated"}<//>`,
    },
    { title: "Actions", figure: true, cell: actions },
  ];
  return html`
    <${Panel} title="Everyone in the workspace">
      <${Listing} of=${useList("/v1/people", of("project"))} label="People" columns=${columns} empty="Nobody." />
      ${
        address &&
        html`
          <${Dialog} title="Sign-in link" close=${() => setAddress("")}>
            <p>It works once, within 15 minutes.</p>
            <${Secret} value=${address} />
          <//>`
      }
    <//>`;
}

/** @param {{person: string, close: () => void}} props */
function HandOver({ person, close }) {
  const task = (bar) => html`<li><a href="#/${bar.project}/tasks/${bar.id}">${bar.goal}</a></li>`;
  const automation = ({ project, name }) =>
    html`<li><a href="#/${project}/automations/${name}">Task · ${name}</a></li>`;
  const show = ({ tasks, automations }) =>
    tasks.length + automations.length === 0
      ? html`<${Empty}>Nothing acts with their access.<//>`
      : html`
        <p>Whoever resumes a task, or saves an automation, takes it over.</p>
        <ul>${tasks.map(task)}${automations.map(automation)}</ul>`;
  return html`
    <${Dialog} title="Left by ${person}" close=${close}>
      <${Show} of=${useGet(`/v1/people/${person}/hand-over`, never)} show=${show} />
    <//>`;
}
