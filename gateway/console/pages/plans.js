// The plans and the workflow runs.

import { list, post, sessionPath } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { of, useList, useLoad } from "../lib/load.js";
import { amount } from "../lib/money.js";
import { go } from "../lib/route.js";
import { Dialog, Opener } from "../parts/controls.js";
import { Badge, PageHead, Panel, When } from "../parts/display.js";
import { Field, useFields } from "../parts/fields.js";
import { Listing } from "../parts/table.js";
import { NewWorkflow } from "./new_workflow.js";
import { Plan } from "./plan.js";
import { Workflow } from "./workflow.js";

const SESSIONS_SEARCHED = 100;
const PLANS_PER_SESSION = 20;

/** @param {{rest: string[]}} props */
export function Plans({ rest: [kind, name, id] }) {
  if (kind === "workflows") return html`<${Workflow} hash=${name} />`;
  return id ? html`<${Plan} session="${kind}/${name}" id=${id} />` : html`<${All} />`;
}

function All() {
  const { path, link, agents, channels, mayEdit } = useDesk();
  const sessions = [...agents, ...channels].slice(0, SESSIONS_SEARCHED).map(({ session }) => sessionPath(session));
  /** @param {string} session */
  const plansOf = async (session) =>
    (await list(`${path}/${session}/plans`, PLANS_PER_SESSION)).items.map((plan) => ({ ...plan, session }));
  const everyPlan = async () =>
    (await Promise.all(sessions.map(plansOf))).flat().sort((a, b) => b.updated_at.localeCompare(a.updated_at));
  /** @type {Column<PlanRevision & {session: string}>[]} */
  const plans = [
    { title: "Plan", cell: (it) => html`<a href=${link(`plans/${it.session}/${it.id}`)}>${it.title}</a>` },
    { title: "Session", cell: (it) => it.session.split("/")[1] },
    { title: "Status", cell: (it) => html`<${Badge} state=${it.status} />` },
    { title: "Revision", figure: true, cell: (it) => it.revision },
    { title: "Changed", figure: true, cell: (it) => html`<${When} at=${it.updated_at} />` },
  ];
  /** @type {Column<WorkflowRun>[]} */
  const runs = [
    {
      title: "Workflow",
      cell: (it) => html`<a href=${link(`plans/workflows/${it.hash}`)}>${it.name}</a> <small>${it.label}</small>`,
    },
    { title: "Status", cell: (it) => html`<${Badge} state=${it.status} />` },
    { title: "Steps", figure: true, cell: (it) => `${it.steps_succeeded} of ${it.step_count}` },
    { title: "Credits", figure: true, cell: (it) => amount(it.credits_spent) },
    { title: "Planned", figure: true, cell: (it) => html`<${When} at=${it.planned_at} />` },
  ];
  /** @param {string} title @param {Component} dialog */
  const opener = (title, dialog) => mayEdit && html`<${Opener} dialog=${dialog} with=${{ sessions }}>${title}<//>`;
  return html`
    <div class="page">
      <${PageHead} title="Plans and workflows" note="Work that a person approves before it runs." />
      <${Panel} title="Plans" actions=${opener("Ask for a plan", AskForPlan)}>
        <${Listing} of=${useLoad(sessions.join(), everyPlan, of("notebook"))} label="Plans" columns=${plans}
          empty="There is no plan yet. An agent drafts one on request, and you approve it before it runs." />
      <//>
      <${Panel} title="Workflows" actions=${opener("New workflow", NewWorkflow)}>
        <${Listing} of=${useList(`${path}/workflows`, of("workflow"))} label="Workflows" columns=${runs}
          empty="There is no workflow yet. One is a fixed graph of steps for agents, with reviews by people." />
      <//>
    </div>`;
}

/** @param {{sessions: string[], close: () => void}} props */
function AskForPlan({ sessions, close }) {
  const { path, link } = useDesk();
  const { values, bind } = useFields({ session: sessions[0] });
  const act = () =>
    post(`${path}/${values.session}/plan-turns`, { prompt: values.prompt }).then(() => go(link(values.session)));
  return html`
    <${Dialog} title="Ask for a plan" submit="Ask" act=${act} close=${close}>
      <${Field} label="From" required options=${sessions.map((session) => [session, session.split("/")[1]])}
        ...${bind("session")} />
      <${Field} label="What should it plan?" rows=${4} required hint="The agent can look, but changes nothing."
        ...${bind("prompt")} />
    <//>`;
}
