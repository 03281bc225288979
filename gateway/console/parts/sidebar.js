// The way to every page and every session.

import { useEffect, useState } from "preact/hooks";
import { post } from "../lib/api.js";
import { words } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { go } from "../lib/route.js";
import { Button, Field } from "./controls.js";
import { toneOf } from "./display.js";

const PAGES = [
  ["inbox", "Inbox"], ["automations", "Automations"], ["plans", "Plans and workflows"],
  ["operations", "Operations"], ["tasks", "Task history"], ["settings", "Settings"],
];

/** `here` is the open page's path in the project. @param {{here: string}} props */
export function Sidebar({ here }) {
  const { me, project, path, link, agents, channels } = useDesk();
  const waiting = useList(`/v1/inbox?project=${project.name}`, of("task")).data?.length ?? 0;
  const sides = useList(`${path}/side-sessions`, of("side")).data ?? [];
  const [isOpen, setOpen] = useState(false);
  useEffect(() => setOpen(false), [here]);
  /** @param {string} page @param {View} content */
  const item = (page, content) =>
    html`<li key=${page}><a href=${link(page)} aria-current=${`${here}/`.startsWith(`${page}/`) ? "page" : undefined}>${content}</a></li>`;
  /** @param {string} title @param {string} kind @param {Session[]} sessions */
  const group = (title, kind, sessions) => sessions.length > 0 && html`
    <h2>${title}</h2>
    <ul>
      ${sessions.map(({ name, status, agent }) => item(`${kind}/${name}`, html`
        <span class="name">${kind === "side-sessions" ? `${agent} · ${name.slice(-4)}` : name}</span>
        ${status !== "idle" && html`<span class="dot ${toneOf(status)}" title=${words(status)} aria-hidden="true" />`}`))}
    </ul>`;
  const projects = me.projects.map(({ name }) => [name]);
  return html`
    <header class="sidebar ${isOpen ? "open" : ""}">
      <div class="brand">
        <img src="/console/icon.svg" alt="" width="24" height="24" /><b>Deskhand</b>
        <button class="menu" aria-expanded=${isOpen} onClick=${() => setOpen(!isOpen)}>Menu</button>
      </div>
      <nav aria-label="Main">
        ${projects.length > 1 && html`<${Field} label="Project" options=${projects} value=${project.name} set=${(name) => go(`#/${name}`)} />`}
        <ul>${PAGES.map(([page, title]) => item(page, html`${title}${page === "inbox" && waiting > 0 && html`<span class="badge ask">${waiting}</span>`}`))}</ul>
        ${group("Agents", "agents", agents)}${group("Channels", "channels", channels)}${group("Side sessions", "side-sessions", sides)}
        <div class="whoami"><span>${me.name} <small>${project.role}</small></span><${Button} tone="link" act=${() => post("/v1/sign-out")}>Sign out<//></div>
      </nav>
    </header>`;
}
