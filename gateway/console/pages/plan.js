// One plan, with its revisions.

import { useState } from "preact/hooks";
import { post } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList } from "../lib/load.js";
import { go } from "../lib/route.js";
import { RunBudget } from "../parts/cards.js";
import { Button } from "../parts/controls.js";
import { Badge, PageHead, Show, TaskLink } from "../parts/display.js";
import { Field } from "../parts/fields.js";
import { Markdown } from "../parts/markdown.js";

/** @param {{session: string, id: string}} props */
export function Plan({ session, id }) {
  const { path, link, mayEdit } = useDesk();
  const address = `${path}/${session}/plans/${id}`;
  const [picked, setPicked] = useState("");
  /** @param {PlanRevision[]} unordered */
  const show = (unordered) => {
    const revisions = unordered.toSorted((a, b) => b.revision - a.revision);
    const [latest, plan] = [revisions[0], revisions.find((it) => String(it.revision) === picked) ?? revisions[0]];
    /** Whoever picks the latest means to follow it. @param {string} revision */
    const pick = (revision) => setPicked(revision === String(latest.revision) ? "" : revision);
    /** @param {string} action */
    const press = (action, body = {}) => post(`${address}/${action}`, { revision: plan.revision, ...body });
    /** @param {string} way */
    const run = (way) => () => press("execute", { as: way }).then(() => go(link(session)));
    const discard = html`<${Button} confirm="Discard this plan?" act=${() => press("discard")}>Discard<//>`;
    /** @type {Record<string, View>} */
    const buttons = {
      draft: html`<${Button} tone="primary" act=${() => press("approve")}>Approve<//>${discard}`,
      approved: html`
        <${Button} act=${run("direct")}>Run once<//>
        <${Button} tone="primary" act=${run("goal")}>Run as Goal<//>
        ${discard}`,
    };
    const options = revisions.map((it) => [it.revision, `${it.revision} · ${it === latest ? it.status : "earlier"}`]);
    const earlier = html`
      <${Badge} state="draft">An earlier revision<//>
      <button class="link" onClick=${() => setPicked("")}>Show revision ${latest.revision}</button>`;
    const actions =
      mayEdit &&
      plan === latest &&
      html`<div class="actions" data-subject=${plan.revision}>${buttons[plan.status]}</div>`;
    return html`
      <${PageHead} title=${plan.title} note=${plan.prompt} actions=${actions} />
      <section class="panel">
        <header>
          <${Field} label="Revision" value=${plan.revision} set=${pick}
            options=${options} />
          <div class="actions">
            ${latest.task && html`<${TaskLink} id=${latest.task}>Its task<//>`}
            ${plan === latest ? html`<${Badge} state=${plan.status} />` : earlier}
          </div>
        </header>
        <${Markdown} text=${plan.markdown} />
        <ol>${plan.steps.map((step) => html`<li>${step}</li>`)}</ol>
        ${plan === latest && buttons[plan.status] && html`<${RunBudget} />`}
      </section>`;
  };
  return html`
    <div class="page narrow">
      <${Show} of=${useList(`${address}/revisions`, of("notebook"), 1000)} show=${show} />
    </div>`;
}
