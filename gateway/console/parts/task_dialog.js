// Giving a task now or later, and editing one that is live.

import { useState } from "preact/hooks";
import { ask, post } from "../lib/api.js";
import { figure, number } from "../lib/format.js";
import { html, useDesk } from "../lib/html.js";
import { never, useLatest, useLoad, useSettled } from "../lib/load.js";
import { go } from "../lib/route.js";
import { isSame, useSave } from "../lib/save.js";
import { Dialog, Failure } from "./controls.js";
import { CreditsField, Field, NameField, Pick, Tick, useFields } from "./fields.js";
import { ScheduleEditor } from "./schedule_editor.js";
import { TriggerEditor } from "./trigger_editor.js";

const MAX_GOAL = 4000;
const STARTS = [
  ["now", "Now"],
  ["schedule", "On a schedule"],
  ["trigger", "When something happens"],
];
const DEAD_ENDS = [
  ["explore", "Keep exploring"],
  ["ask", "Ask me"],
];
const WHEN_BUSY = [
  ["", "Wait for a watchlist, else skip"],
  ["skip", "Skip"],
  ["queue", "Wait its turn"],
];
const MODES = [
  ["goal", "The agent decides when it is done"],
  ["complex", "I sign it off, against a checklist"],
  ["simple", "It takes only two or three actions"],
];

/** @param {{value: string, set: (value: string) => void}} props */
const Goal = ({ value, set }) => html`
  <${Field} label="What does done look like?" rows=${4} required value=${value} set=${set}
    placeholder="notes/nvda.md explains today's move, with sources"
    hint="${number([...value].length)} of ${number(MAX_GOAL)} characters" />`;

/** @param {Json} props */
const Budget = (props) =>
  html`<${CreditsField} placeholder="No budget" hint="It is never passed. Clear it for no budget." ...${props} />`;

/** `session` is such as `agents/analyst`. Without one, the dialog asks. With `saved` it edits that automation.
 * @param {{session?: string, start?: string, saved?: Automation, close: () => void}} props */
export function GiveTask({ session, start = "now", saved, close }) {
  const { project, path, link, agents, channels } = useDesk();
  const targets = [
    ...agents.map((it) => [`agents/${it.name}`, it.name]),
    ...channels.map((it) => [`channels/${it.name}`, `#${it.name}`]),
  ];
  const { values, bind } = useFields({
    goal: "",
    on_failure: "explore",
    mode: "goal",
    enabled: true,
    budget: saved ? undefined : project.default_budget,
    ...saved,
    target:
      session ?? (saved ? (saved.agent ? `agents/${saved.agent}` : `channels/${saved.channel}`) : targets[0]?.[0]),
    start: saved ? (saved.schedule ? "schedule" : "trigger") : start,
  });
  const [later, setLater] = useState(/** @type {Start} */ ({ schedule: saved?.schedule, trigger: saved?.trigger }));
  const saveDefinition = useSave(saved);
  const terms = { budget: figure(values.budget), when_busy: values.when_busy || undefined, lateness: values.lateness };
  const isNow = values.start === "now";
  const give = async () => {
    await post(`${path}/${values.target}/tasks`, {
      goal: values.goal,
      budget: terms.budget,
      on_failure: values.on_failure,
      mode: values.mode,
    });
    go(link(values.target));
  };
  const save = async () => {
    const [kind, name] = values.target.split("/");
    const { goal, enabled, lapse_percent } = values;
    const [agent, channel] = kind === "agents" ? [name] : [undefined, name];
    const { schedule, trigger } = later;
    const definition = { agent, channel, goal, enabled, lapse_percent, schedule, trigger, ...terms };
    await saveDefinition(`${path}/automations/${values.name}`, definition);
    go(link(`automations/${values.name}`));
  };
  /** They are long, so they go last: the budget must not be out of sight. @type {Record<string, View>} */
  const editors = {
    schedule: html`<${ScheduleEditor} saved=${saved?.schedule} onChange=${setLater} />`,
    trigger: html`<${TriggerEditor} saved=${saved?.trigger} terms=${terms} onChange=${setLater} />`,
  };
  const mayStartNow = !saved && start === "now";
  const title = saved?.label ?? (mayStartNow ? "Give the agent a task" : "New automation");
  const noTarget = targets.length === 0 && "There is no agent yet. Add one first, with + beside Agents.";
  return html`
    <${Dialog} title=${title} submit=${isNow ? "Start task" : "Save"} act=${isNow ? give : save} close=${close}>
      ${!session && html`<${Field} label="For" required options=${targets} hint=${noTarget} ...${bind("target")} />`}
      <${Goal} ...${bind("goal")} />
      <${Pick} label="Start" options=${mayStartNow ? STARTS : STARTS.slice(1)} ...${bind("start")} />
      <div class="row">
        <${Budget} label=${isNow ? "Budget" : "Budget each time"} ...${bind("budget")} />
        ${
          isNow
            ? html`<${Field} label="Ending" options=${MODES} ...${bind("mode")} />`
            : html`
              <${NameField} disabled=${Boolean(saved)} ...${bind("name")} />
              <${Field} label="If it is busy" options=${WHEN_BUSY.slice(saved ? 1 : 0)} ...${bind("when_busy")} />`
        }
      </div>
      ${editors[values.start]}
      ${
        isNow
          ? html`<${Pick} label="At a dead end" options=${DEAD_ENDS} ...${bind("on_failure")} />`
          : html`<${Tick} label="Turn it on now" ...${bind("enabled")} />`
      }
    <//>`;
}

/** @param {Bar} bar @returns {Json} */
const editable = ({ goal, credits, on_failure }) => ({ goal, budget: credits.budget, on_failure });

/** @param {{bar: Bar, close: () => void}} props */
export function EditTask({ bar, close }) {
  const { values, bind } = useFields(editable(bar));
  const address = `/v1/tasks/${bar.id}`;
  const edit = { goal: values.goal, budget: figure(values.budget) ?? null, on_failure: values.on_failure };
  const save = useSave(editable(bar), { method: "PATCH", fieldsOf: editable });
  const changes = Object.entries(edit).filter(([name, value]) => !isSame(value, editable(bar)[name]));
  const settled = useSettled(JSON.stringify(Object.fromEntries(changes)));
  const read = async () =>
    settled === "{}" ? { sentence: "Nothing yet." } : ask("PATCH", `${address}?preview=true`, JSON.parse(settled));
  const preview = useLatest(useLoad(settled, read, never));
  return html`
    <${Dialog} title="Edit task" submit="Save changes" act=${() => save(address, edit)} close=${close}>
      <${Goal} ...${bind("goal")} />
      <${Budget} label="Budget" ...${bind("budget")} />
      <${Pick} label="At a dead end" options=${DEAD_ENDS} ...${bind("on_failure")} />
      <div class="preview" role="status">
        <small>The agent will be told</small>
        <p>${preview.data?.sentence ?? "…"}</p>
        <${Failure} error=${preview.error} />
      </div>
    <//>`;
}
