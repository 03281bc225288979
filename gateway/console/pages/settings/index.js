// Settings, one tab for each subject.

import { html, useDesk } from "../../lib/html.js";
import { Opener } from "../../parts/controls.js";
import { PageHead } from "../../parts/display.js";
import { Agents } from "./agents.js";
import { Audit } from "./audit.js";
import { Caps } from "./caps.js";
import { Channels } from "./channels.js";
import { ProjectFiles } from "./files.js";
import { Members } from "./members.js";
import { Notifications } from "./notifications.js";
import { NewProject } from "./project.js";
import { ResearchSettings } from "./research.js";
import { Tokens } from "./tokens.js";
import { Watchlists } from "./watchlists.js";

/** @type {[string, string, Component][]} */
const TABS = [
  ["agents", "Agents", Agents],
  ["channels", "Channels", Channels],
  ["members", "Members", Members],
  ["tokens", "Tokens", Tokens],
  ["watchlists", "Watchlists", Watchlists],
  ["files", "Files", ProjectFiles],
  ["research", "Research", ResearchSettings],
  ["notifications", "Notifications", Notifications],
  ["caps", "Budget and caps", Caps],
  ["audit", "Audit", Audit],
];

/** @param {{rest: string[]}} props */
export function Settings({ rest: [wanted] }) {
  const { link, project, me, isAdmin } = useDesk();
  const [open, , Tab] = TABS.find(([tab]) => tab === wanted) ?? TABS[0];
  /** @param {string} tab @param {string} title */
  const anchor = (tab, title) =>
    html`<a href=${link(`settings/${tab}`)} aria-current=${tab === open ? "page" : undefined}>${title}</a>`;
  return html`
    <div class="page">
      <${PageHead} title="Settings" note="Project ${project.name}"
        actions=${me.owner && isAdmin && html`<${Opener} dialog=${NewProject}>New project<//>`} />
      <nav class="tabs" aria-label="Settings">
        ${TABS.map(([tab, title]) => anchor(tab, title))}
      </nav>
      <${Tab} />
    </div>`;
}
