// A new workflow: its file, and a field for each input that the file declares.

import { useState } from "preact/hooks";
import { ask, post } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { once, useLatest, useLoad, useSettled } from "../lib/load.js";
import { go } from "../lib/route.js";
import { Dialog } from "../parts/controls.js";
import { Field, useFields } from "../parts/fields.js";

const EXAMPLE = `version: 1
name: note
steps:
  draft: { agent: analyst, prompt: Draft a note on NVDA. }
  check:
    needs: [draft]
    human_review: { title: Fit to send? }`;

const YES_OR_NO = [
  ["", "Not set"],
  ["true", "Yes"],
  ["false", "No"],
];
/** The server reads a field's text as the type that the input has. @type {Record<string, Json>} */
const FIELDS = {
  number: { type: "number", step: "any" },
  integer: { type: "number", step: "1" },
  boolean: { options: YES_OR_NO },
  array: { rows: 2, class: "code", placeholder: '["NVDA", "AMD"]' },
  object: { rows: 2, class: "code", placeholder: '{"ticker": "NVDA"}' },
};

/** @param {Api["WorkflowInput"]} input */
function hintOf({ description, required, default: usual }) {
  const need = usual != null ? `The default is ${JSON.stringify(usual)}.` : !required && "Optional.";
  return [description, need].filter(Boolean).join(" ");
}

/** @param {{close: () => void}} props */
export function NewWorkflow({ close }) {
  const { path, link } = useDesk();
  const [source, setSource] = useState("");
  const { values, bind } = useFields({});
  /** @param {string} text @returns {Promise<Api["WorkflowCheck"]>} */
  const check = (text) => ask("POST", `${path}/workflows/validate`, { source: text });
  const settled = useSettled(source);
  const checked = useLatest(useLoad(settled.trim() ? settled : null, () => check(settled), once)).data;
  const act = async () => {
    const names = ((await check(source)).inputs ?? []).map(({ name }) => name);
    const inputs = Object.fromEntries(Object.entries(values).filter(([name, value]) => names.includes(name) && value));
    go(link(`plans/workflows/${(await post(`${path}/workflows`, { source, inputs })).hash}`));
  };
  /** @param {Api["WorkflowInput"]} input */
  const field = (input) => html`
    <${Field} key=${input.name} label=${input.name} required=${input.required} hint=${hintOf(input)}
      ...${FIELDS[input.type]} ...${bind(input.name)} />`;
  const [fault] = checked?.faults ?? [];
  const hint = fault ? `Line ${fault.line}: ${fault.cause}.` : "YAML. Nothing runs until you approve it.";
  return html`
    <${Dialog} title="New workflow" submit="Make the plan" act=${act} close=${close}>
      <${Field} label="Workflow file" class="code" rows=${12} required spellcheck=${false} placeholder=${EXAMPLE}
        hint=${hint} value=${source} set=${setSource} />
      <div class="row">${checked?.inputs?.map(field)}</div>
    <//>`;
}
