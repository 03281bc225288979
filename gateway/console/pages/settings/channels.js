// Channels: who leads, and who is in the team.

import { html, useDesk } from "../../lib/html.js";
import { Field, PickSome, useFields } from "../../parts/fields.js";
import { Collection, ItemDialog } from "./collection.js";

/** @type {Column<Session>[]} */
const COLUMNS = [
  { title: "Lead", cell: (channel) => channel.lead ?? "Nobody" },
  { title: "Members", cell: (channel) => html`<span class="clamp">${channel.members?.join(", ")}</span>` },
];

export const Channels = () => html`
  <${Collection} title="Channels" kind="channels" noun="channel" mayChange=${useDesk().isAdmin} columns=${COLUMNS}
    dialog=${ChannelDialog} empty="There is no channel yet. A channel is a team of agents under a lead." />`;

/** @param {{saved?: Session, close: () => void}} props */
export function ChannelDialog({ saved, close }) {
  const names = useDesk().agents.map(({ name }) => name);
  const { values, bind } = useFields({ members: [], lead: saved ? "" : names[0], ...saved });
  const body = () => ({
    lead: values.lead || undefined,
    members: values.members.filter((/** @type {string} */ name) => names.includes(name)),
    member_timeout_seconds: values.member_timeout_seconds,
  });
  const options = names.map((name) => [name]);
  return html`
    <${ItemDialog} kind="channels" noun="channel" saved=${saved} name=${bind("name")} body=${body} close=${close}>
      ${names.length === 0 && html`<p class="muted">A channel is a team of agents, so add some agents first.</p>`}
      <${Field} label="Lead" options=${[["", "Nobody"], ...options]} hint="It assigns the work and reviews the reports."
        ...${bind("lead")} />
      <${PickSome} label="Members" options=${options.filter(([name]) => name !== values.lead)} ...${bind("members")} />
    <//>`;
}
