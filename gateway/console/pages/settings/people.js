// Everyone in the workspace, for its owner: sign-in links, deactivation and hand-over.

import { useState } from "preact/hooks";
import { post, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { of, polled, useGet, useList } from "../../lib/load.js";
import { Button, Dialog, Opener } from "../../parts/controls.js";
import { Badge, Panel } from "../../parts/display.js";
import { Secret } from "../../parts/secret.js";
import { Listing } from "../../parts/table.js";

const DEACTIVATION =
  "Their tokens and Slack link stop working at once. Their tasks pause and their automations start nothing, " +
  "until someone takes them over.";

export function People() {
  const { me } = useDesk();
  const [address, setAddress] = useState("");
  /** @param {string} person */
  const makeLink = async (person) =>
    setAddress(/** @type {Api["SignInLink"]} */ (await post("/v1/sign-in-links", { person })).url);
  /** @param {Person} person */
  const actions = ({ name, active }) =>
    name !== me.name &&
    html`
      <div class="actions">
        <${Opener} dialog=${HandOver} with=${{ person: name }}>Hand over<//>
        ${
          active
            ? html`
              <${Button} act=${() => makeLink(name)}>Sign-in link<//>
              <${Button} confirm="Deactivate ${name}?" detail=${DEACTIVATION}
                act=${() => post(`/v1/people/${name}/deactivate`)}>
                Deactivate
              <//>`
            : html`<${Button} act=${() => write("PUT", `/v1/people/${name}`, {})}>Reactivate<//>`
        }
      </div>`;
  /** @type {Column<Person>[]} */
  const columns = [
    { title: "Name", cell: (person) => html`<b>${person.name}</b>` },
    {
      title: "State",
      cell: ({ active, suspended }) => html`
        <${Badge} state=${active && !suspended ? "on" : "off"}>
          ${active ? (suspended ? "Suspended by single sign-on" : "Active") : "Deactivated"}
        <//>`,
    },
    { title: "Actions", figure: true, cell: actions },
  ];
  return html`
    <${Panel} title="Everyone in the workspace">
      <${Listing} of=${useList("/v1/people", polled(of("project")))} label="People" columns=${columns}
        empty="Nobody." />
      <${Secret} title="Sign-in link" value=${address} close=${() => setAddress("")}>
        It works once, within 15 minutes. Their session ends when yours does.${" "}
        For one that does not, run <code>deskhand sign-in NAME</code>.
      <//>
    <//>`;
}

/** Work that acts with someone's access, and the way to take it over, if it has one now.
 * @typedef {Record<"id" | "page" | "title" | "project" | "state", string> & {takeOver?: () => unknown}} Left */

/** @param {Bar} bar @returns {Left} */
const leftTask = ({ id, project, goal, state, actions }) => ({
  id,
  page: `tasks/${id}`,
  title: goal,
  project,
  state,
  takeOver: actions.includes("resume") ? () => post(`/v1/tasks/${id}/resume`) : undefined,
});

/** Turning an automation on takes it over, also when it is on already.
 * @param {LeftAutomation} automation @returns {Left} */
const leftAutomation = ({ project, name, enabled }) => ({
  id: `${project}/${name}`,
  page: `automations/${name}`,
  title: `Task · ${name}`,
  project,
  state: enabled ? "on" : "off",
  takeOver: enabled ? () => write("PATCH", `/v1/projects/${project}/automations/${name}`, { enabled }) : undefined,
});

/** @type {Column<Left>[]} */
const LEFT = [
  { title: "Work", cell: (it) => html`<a class="clamp" href="#/${it.project}/${it.page}">${it.title}</a>` },
  { title: "Project", cell: (it) => it.project },
  { title: "State", cell: (it) => html`<${Badge} state=${it.state} />` },
  { title: "Actions", figure: true, cell: (it) => it.takeOver && html`<${Button} act=${it.takeOver}>Take over<//>` },
];

/** @param {{person: string, close: () => void}} props */
function HandOver({ person, close }) {
  /** @type {Loaded<Api["HandOver"]>} */
  const { data, error } = useGet(`/v1/people/${person}/hand-over`, of("task", "automation"));
  const rows = data && [...data.tasks.map(leftTask), ...data.automations.map(leftAutomation)];
  return html`
    <${Dialog} title="What runs as ${person}" close=${close}>
      <p>Whoever resumes a task, or saves or turns on an automation, takes it over. It then acts with their access.</p>
      <${Listing} of=${{ data: rows, error }} label="Work" columns=${LEFT} empty="Nothing acts with their access." />
    <//>`;
}
