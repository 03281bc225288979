// What agents research with: the contact for the SEC, the house style, who approves notes, and skills.

import { useState } from "preact/hooks";
import { write } from "../../lib/api.js";
import { html, useDesk } from "../../lib/html.js";
import { never, of, useGet, useList } from "../../lib/load.js";
import { useSave } from "../../lib/save.js";
import { Button, Dialog, Form, Opener } from "../../parts/controls.js";
import { Code, Panel, Show } from "../../parts/display.js";
import { Field } from "../../parts/fields.js";
import { Listing } from "../../parts/table.js";

export function ResearchSettings() {
  /** @type {Loaded<Api["WorkspaceView"]>} */
  const workspace = useGet("/v1/workspace", never);
  return html`
    <${Panel} title="SEC filings">
      <${Show} of=${workspace} show=${() => html`<${Contact} ...${workspace.data} />`} />
    <//>
    <${HouseStyle} />
    <${SecondApprover} />
    <${Skills} />`;
}

/** @param {Api["WorkspaceView"]} workspace */
function Contact({ sec_contact, reads_filings }) {
  const { me, mayWrite } = useDesk();
  const [contact, setContact] = useState(sec_contact ?? "");
  const save = () => write("PATCH", "/v1/workspace", { sec_contact: contact.trim() || null });
  const form = html`
    <${Form} inline submit="Save the contact" tone="" act=${save}>
      <${Field} label="Contact" placeholder="Your Name you@example.com" value=${contact} set=${setContact} />
    <//>`;
  const state = reads_filings
    ? "Every project can read filings."
    : "The SEC answers only those who give a name and an e-mail address. The owner can set them here.";
  return html`<p role="status">${state}</p>${me.owner && mayWrite && form}`;
}

function HouseStyle() {
  const { project, path, isAdmin } = useDesk();
  const [typed, setTyped] = useState(/** @type {{instructions: string, over: string} | undefined} */ (undefined));
  const { instructions, over } = typed ?? { instructions: project.instructions, over: project.instructions };
  const save = useSave({ instructions: over }, { method: "PATCH" });
  /** @param {string} text */
  const setInstructions = (text) => setTyped({ instructions: text, over });
  const isSaved = instructions.trim() === project.instructions;
  const form = html`
    <${Form} submit="Save the style" tone="" act=${() => save(path, { instructions }).then(() => setTyped(undefined))}>
      <${Field} label="Instructions for every agent of this project" rows=${5} value=${instructions}
        set=${setInstructions}
        hint=${isSaved ? project.instructions && "Saved." : "Not saved yet."} />
    <//>`;
  const shown = html`<p>${project.instructions || "There is none."}</p>`;
  return html`<${Panel} title="House style">${isAdmin ? form : shown}<//>`;
}

function SecondApprover() {
  const { project, path, isAdmin } = useDesk();
  const toggle = () => write("PATCH", path, { second_approver: !project.second_approver });
  const button = isAdmin && html`<${Button} act=${toggle}>${project.second_approver ? "Turn off" : "Turn on"}<//>`;
  const rule = project.second_approver
    ? "An agent's note waits for the approval of someone other than its task's runner."
    : "An agent publishes by itself, unless its policy for publish is to ask.";
  return html`<${Panel} title="A second approver" actions=${button}><p>${rule}</p><//>`;
}

/** @param {{skill: Api["Skill"], close: () => void}} props */
const SkillDialog = ({ skill, close }) =>
  html`<${Dialog} title=${skill.name} close=${close}><${Code} value=${skill.text} /><//>`;

/** @type {Column<Api["Skill"]>[]} */
const SKILL_COLUMNS = [
  {
    title: "Name",
    cell: (skill) => html`<${Opener} tone="link" dialog=${SkillDialog} with=${{ skill }}>${skill.name}<//>`,
  },
  {
    title: "For",
    cell: (skill) => (skill.problem ? html`<span class="failure">${skill.problem}</span>` : skill.description),
  },
  { title: "From", cell: (skill) => skill.path ?? "Deskhand" },
];

const Skills = () => html`
  <${Panel} title="Skills">
    <${Listing} of=${useList(`${useDesk().path}/skills`, of("project"))} label="Skills" columns=${SKILL_COLUMNS} />
    <small>To add or change one, upload it as the file skills/NAME/SKILL.md.</small>
  <//>`;
