// What an agent may do: each tool's policy as it really applies, and the requests that need no approval.

import { words } from "../../lib/format.js";
import { html, useDesk } from "../../lib/html.js";
import { never, useList } from "../../lib/load.js";
import { Field, named } from "../../parts/fields.js";

const POLICIES = named("allow", "ask", "deny");
const TOOLS_LISTED = 1000;

/** `server__*` covers the tools of an MCP server. @param {string} tool */
const wildcardOf = (tool) => (tool.includes("__") ? `${tool.split("__")[0]}__*` : undefined);

/** @param {{value: Json, set: (policies: Json) => void, rules: number}} props */
export function ToolPolicies({ value: policies, set, rules }) {
  /** @type {Paged<Tool>} */
  const { data: tools = [] } = useList(`/v1/tools?project=${useDesk().project.name}`, never, TOOLS_LISTED);
  // A policy can also name a tool whose server is away just now.
  const all = [...tools.map(({ name }) => name), ...Object.keys(policies)];
  const names = new Set(all.flatMap((name) => [name, wildcardOf(name) ?? name]));
  /** @param {string} name */
  const field = (name) => {
    const [tool, wildcard = ""] = [tools.find((it) => it.name === name), wildcardOf(name)];
    const inherited = name !== wildcard && policies[wildcard];
    const unset = inherited
      ? `As ${wildcard} (${words(inherited)})`
      : tool
        ? `Default (${words(tool.default_policy)})`
        : "Not set";
    const asks = (policies[name] ?? tool?.default_policy) === "ask";
    const hint = name === "http_request" && asks && rules > 0 && "But not for the requests below.";
    /** @param {string} policy */
    const pick = (policy) => set({ ...policies, [name]: policy || undefined });
    return html`
      <${Field} key=${name} label=${name} title=${tool?.description} options=${[["", unset], ...POLICIES]} hint=${hint}
        value=${policies[name]} set=${pick} />`;
  };
  return html`<div class="row">${[...names].sort().map(field)}</div>`;
}

/** The form keeps a rule's methods as they are typed.
 * @typedef {{host: string, methods: string, credential?: string}} Rule */

/** @param {Api["HttpRule"][]} [saved] @returns {Rule[]} */
export const rulesToEdit = (saved = []) =>
  saved.map(({ host, methods, credential }) => ({ host, methods: methods.join(", "), credential: credential ?? "" }));

/** @param {Rule[]} rules */
export const rulesToSave = (rules) =>
  rules.map(({ host, methods, credential }) => ({
    host: host.trim(),
    methods: methods.split(/[\s,]+/).filter(Boolean),
    credential: credential?.trim() || undefined,
  }));

/** @param {{value: Rule[], set: (rules: Rule[]) => void}} props */
export function HttpRules({ value: rules, set }) {
  /** @param {Rule} rule @param {number} at */
  const row = (rule, at) => {
    /** @param {keyof Rule} name */
    const bind = (name) => ({
      value: rule[name],
      set: (/** @type {string} */ value) => set(rules.with(at, { ...rule, [name]: value })),
    });
    return html`
      <div class="rule" role="group" aria-label="Rule ${at + 1}" data-subject=${rule.host}>
        <${Field} label="Host" required placeholder="api.example.com" ...${bind("host")} />
        <${Field} label="Methods" required placeholder="GET, POST" ...${bind("methods")} />
        <${Field} label="Credential" placeholder="None" ...${bind("credential")} />
        <button type="button" onClick=${() => set(rules.toSpliced(at, 1))}>Remove</button>
      </div>`;
  };
  return html`
    <fieldset class="stack rules">
      <legend>Requests that it may make without asking</legend>
      ${rules.map(row)}
      <div><button type="button"
        onClick=${() => set([...rules, { host: "", methods: "GET" }])}>Add a rule</button></div>
    </fieldset>`;
}
