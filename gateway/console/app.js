// The console: signs a person in, and shows the page that the address names.

import { render } from "preact";
import { keepFocus } from "./lib/focus.js";
import { DeskContext, html } from "./lib/html.js";
import { useStream } from "./lib/live.js";
import { of, useGet, useList } from "./lib/load.js";
import { guardPresses } from "./lib/presses.js";
import { useRoute } from "./lib/route.js";
import { Automations } from "./pages/automations.js";
import { Inbox } from "./pages/inbox.js";
import { Notes } from "./pages/notes/index.js";
import { Operations } from "./pages/operations/index.js";
import { Plans } from "./pages/plans.js";
import { Records } from "./pages/records.js";
import { Research } from "./pages/research/index.js";
import { SessionPage } from "./pages/session.js";
import { Settings } from "./pages/settings/index.js";
import { SignIn } from "./pages/sign_in.js";
import { Tasks } from "./pages/tasks.js";
import { Welcome } from "./pages/welcome.js";
import { Dialogs } from "./parts/dialogs.js";
import { Empty, Show } from "./parts/display.js";
import { Sidebar } from "./sidebar.js";

/** @type {Record<string, Component>} */
const PAGES = {
  agents: SessionPage,
  channels: SessionPage,
  "side-sessions": SessionPage,
  inbox: Inbox,
  notes: Notes,
  automations: Automations,
  plans: Plans,
  records: Records,
  research: Research,
  operations: Operations,
  tasks: Tasks,
  settings: Settings,
};
const SESSIONS_LISTED = 500;

/** @param {{me: Me, project: Project, route: ReturnType<typeof useRoute>}} props */
function ProjectView({ me, project, route }) {
  const isLost = useStream(project.name);
  const path = `/v1/projects/${project.name}`;
  /** @type {Paged<Session>} */
  const agents = useList(`${path}/agents`, of("agent", "task"), SESSIONS_LISTED);
  /** @type {Paged<Session>} */
  const channels = useList(`${path}/channels`, of("channel", "task"), SESSIONS_LISTED);
  const mayWrite = !me.token.read_only;
  /** @type {Desk} */
  const desk = {
    me,
    project,
    path,
    mayWrite,
    mayEdit: mayWrite && project.role !== "viewer",
    isAdmin: mayWrite && project.role === "admin",
    agents: agents.data ?? [],
    channels: channels.data ?? [],
    link: (page) => `#/${project.name}/${page}`,
  };
  const here = [route.page, ...route.rest].join("/");
  const Page = Object.hasOwn(PAGES, route.page) ? PAGES[route.page] : Welcome;
  return html`
    <${DeskContext.Provider} value=${desk}>
      <${Sidebar} here=${here} />
      <main tabindex="-1">
        ${isLost && html`<p class="banner" role="status">Reconnecting… What you see may be out of date.</p>`}
        <${Show} of=${agents} show=${() => html`<${Page} key=${here} ...${route} />`} />
      </main>
      <${Dialogs} />
    <//>`;
}

function App() {
  const route = useRoute();
  /** @type {Loaded<Me>} */
  const me = useGet("/v1/me", of("project"));
  if (me.error?.status === 401) return html`<${SignIn} />`;
  // The mark of a used sign-in link would otherwise still be there at the next sign-in.
  if (me.data && location.search) history.replaceState(null, "", `/${location.hash}`);
  /** @param {Me} person */
  const show = (person) => {
    /** @param {string} name */
    const named = (name) => person.projects.find((project) => project.name === name);
    const project = route.project ? named(route.project) : (named("default") ?? person.projects[0]);
    if (project) return html`<${ProjectView} key=${project.name} me=${person} project=${project} route=${route} />`;
    const what = route.project ? `the project ${route.project}` : "any project";
    const home = person.projects.length > 0 && html` <a href="#/">Go to your own projects</a>`;
    return html`<main><${Empty}>${person.name} is not in ${what}. An admin can change that.${home}<//></main>`;
  };
  return me.data ? show(me.data) : html`<main><${Show} of=${me} show=${show} /></main>`;
}

guardPresses();
keepFocus();
render(html`<${App} />`, document.body);
