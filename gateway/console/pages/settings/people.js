// Everyone in the workspace, for its owner: sign-in links, deactivation and hand-over.

import { useState } from "preact/hooks";
import { post, write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { never, of, useGet, useList } from "../../lib/load.js";
import { Button, Dialog, Opener } from "../../parts/controls.js";
import { Badge, Empty, Panel, Show } from "../../parts/display.js";
import { Secret } from "../../parts/secret.js";
import { Listing } from "../../parts/table.js";

export function People() {
  const { me } = useDesk();
  const [address, setAddress] = useState("");
  /** @param {string} person */
  const makeLink = async (person) => setAddress((await post("/v1/sign-in-links", { person })).url);
  /** @param {Person} person */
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
  /** @type {Column<Person>[]} */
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
      <${Secret} title="Sign-in link" value=${address} close=${() => setAddress("")}>
        It works once, within 15 minutes.
      <//>
    <//>`;
}

/** @param {{person: string, close: () => void}} props */
function HandOver({ person, close }) {
  /** @param {Bar} bar */
  const task = (bar) => html`<li><a href="#/${bar.project}/tasks/${bar.id}">${bar.goal}</a></li>`;
  /** @param {{project: string, name: string}} automation */
  const automation = ({ project, name }) =>
    html`<li><a href="#/${project}/automations/${name}">Task · ${name}</a></li>`;
  /** @param {{tasks: Bar[], automations: {project: string, name: string}[]}} left */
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
