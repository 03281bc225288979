// The project's members.

import { words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { Pick, useFields } from "../../parts/fields.js";
import { Collection, ItemDialog } from "./collection.js";
import { People } from "./people.js";

const ROLES = [
  ["viewer", "Viewer: reads"],
  ["editor", "Editor: gives tasks and answers cards"],
  ["admin", "Admin: also manages agents and members"],
];

export function Members() {
  const { isAdmin, me } = useDesk();
  /** @type {Column<{role: Role}>[]} */
  const columns = [{ title: "Role", cell: (member) => words(member.role) }];
  return html`
    <${Collection} title="Members" kind="members" noun="member" mayChange=${isAdmin} columns=${columns}
      dialog=${MemberDialog} empty="Only the workspace's owner is here so far." />
    ${me.owner && isAdmin && html`<${People} />`}`;
}

/** @param {{saved?: Api["Membership"], close: () => void}} props */
function MemberDialog({ saved, close }) {
  const { values, bind } = useFields({ role: "editor", ...saved });
  return html`
    <${ItemDialog} kind="members" noun="member" saved=${saved} name=${bind("name")}
      body=${() => ({ role: values.role })} close=${close}>
      <${Pick} label="Role" options=${ROLES} ...${bind("role")} />
      ${!saved && html`<small>Someone new then needs a sign-in link, which the owner makes on this page.</small>`}
    <//>`;
}
