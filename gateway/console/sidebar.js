// The way to every page and every session.

import { useEffect, useState } from "preact/hooks";
import { post } from "./lib/api.js";
import { forgetDrafts } from "./lib/drafts.js";
import { words } from "./lib/format.js";
import { html, useDesk } from "./lib/html.js";
import { of, useList } from "./lib/load.js";
import { go } from "./lib/route.js";
import { AgentDialog } from "./pages/settings/agents.js";
import { ChannelDialog } from "./pages/settings/channels.js";
import { Button, Opener } from "./parts/controls.js";
import { toneOf } from "./parts/display.js";
import { Field } from "./parts/fields.js";

const PAGES = [
  ["inbox", "Inbox"],
  ["notes", "Notes"],
  ["research", "Research"],
  ["automations", "Automations"],
  ["plans", "Plans and workflows"],
  ["operations", "Operations"],
  ["tasks", "Task history"],
  ["settings", "Settings"],
];

/** @param {{page: string, here: string, children: View}} props */
function Item({ page, here, children }) {
  const current = `${here}/`.startsWith(`${page}/`) ? "page" : undefined;
  return html`<li><a href=${useDesk().link(page)} aria-current=${current}>${children}</a></li>`;
}

/** `add` is the label and the dialog for a new one.
 * @param {{title: string, kind: string, sessions: Session[], here: string, add?: Json}} props */
function Sessions({ title, kind, sessions, here, add }) {
  const mayAdd = useDesk().isAdmin && Boolean(add);
  /** @param {Session} session */
  const item = ({ name, status, agent }) => html`
    <${Item} key=${name} page="${kind}/${name}" here=${here}>
      <span class="name">${kind === "side-sessions" ? `${agent} · ${name.slice(-4)}` : name}</span>
      ${status !== "idle" && html`<span class="dot ${toneOf(status)}" title=${words(status)} aria-hidden="true" />`}
    <//>`;
  if (sessions.length === 0 && !mayAdd) return null;
  return html`
    <div class="group"><h2>${title}</h2>${mayAdd && html`<${Opener} tone="add" ...${add}>+<//>`}</div>
    <ul>${sessions.map(item)}</ul>`;
}

/** `here` is the open page's path in the project. @param {{here: string}} props */
export function Sidebar({ here }) {
  const { me, project, path, agents, channels } = useDesk();
  const waiting = useList(`/v1/inbox?project=${project.name}`, of("task")).data?.length ?? 0;
  const sides = /** @type {Paged<Session>} */ (useList(`${path}/side-sessions`, of("side"))).data ?? [];
  const [isOpen, setOpen] = useState(false);
  useEffect(() => setOpen(false), [here]);
  const badge = waiting > 0 && html`<span class="badge ask">${waiting}</span>`;
  /** @param {string[]} page */
  const item = ([page, title]) => html`<${Item} page=${page} here=${here}>${title}${page === "inbox" && badge}<//>`;
  const projects = me.projects.map(({ name }) => [name]);
  /** @param {string} name */
  const open = (name) => go(`#/${name}`);
  const switcher = html`<${Field} label="Project" options=${projects} value=${project.name} set=${open} />`;
  return html`
    <header class="sidebar ${isOpen ? "open" : ""}">
      <button class="skip" onClick=${() => document.querySelector("main")?.focus()}>Skip to the page</button>
      <div class="brand">
        <a href="#/${project.name}"><img src="/console/icon.svg" alt="" width="24" height="24" /><b>Deskhand</b></a>
        <button class="menu" aria-label="Menu" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>
          Menu ${badge}
        </button>
      </div>
      <nav aria-label="Main">
        ${projects.length > 1 && switcher}
        <ul>${PAGES.map(item)}</ul>
        <${Sessions} title="Agents" kind="agents" sessions=${agents} here=${here}
          add=${{ label: "Add an agent", dialog: AgentDialog }} />
        <${Sessions} title="Channels" kind="channels" sessions=${channels} here=${here}
          add=${{ label: "Add a channel", dialog: ChannelDialog }} />
        <${Sessions} title="Side sessions" kind="side-sessions" sessions=${sides} here=${here} />
        <div class="whoami">
          <span>${me.name} <small>${project.role}</small></span>
          <${Button} tone="link" act=${() => post("/v1/sign-out").then(forgetDrafts)}>Sign out<//>
        </div>
      </nav>
    </header>`;
}
