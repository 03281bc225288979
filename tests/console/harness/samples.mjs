// Made-up data, and a desk that has something on every page.

import { call, finish } from "./model.mjs";
import { ANNUAL_REPORT } from "./sec.mjs";
import { eventually } from "./server.mjs";

export const PLAN = { title: "Audit the ledger", markdown: "Check **each** month.", steps: ["Read", "Compare"] };

export const WORKFLOW = `
version: 1
name: note
inputs: { ticker: { type: string, required: true } }
steps:
  figures: { agent: analyst, prompt: "Read the results of \${{ inputs.ticker }}." }
  check:
    needs: [figures]
    human_review: { title: "Are the \${{ inputs.ticker }} figures right?", summary: "\${{ steps.figures.summary }}" }
  write: { needs: [check], agent: analyst, prompt: Write the note. }
`;

export const NOTE = `Revenue grew {{ fact("ANVL","revenue","FY2024") / fact("ANVL","revenue","FY2023") - 1 }}
to {{ fact("ANVL","revenue","FY2024") | millions }}.

{{ chart("ANVL", "revenue", "FY2023, FY2024") }}`;

/** Prices that fall by 8 % on a day in winter. */
export const fallOf = (ticker, day) =>
  [99, 97, 92, 93].map((price, hour) => ({
    type: "price",
    ticker,
    at: `${day}T${15 + hour}:00:00Z`,
    price,
    previous_close: 100,
  }));

/** Gives the address of every page, each with a text that it shows once it has loaded. */
export async function fill(desk) {
  const choices = [{ text: "Use the estimate", recommended: true }, { text: "Wait" }];
  await desk.agent("analyst", [finish("Revenue rose.")]);
  await desk.agent("writer", [call("write_file", { path: "a.md", content: "A" })], { tools: { write_file: "ask" } });
  await desk.agent("lead", [call("assign", { assignments: [{ member: "writer", brief: "Write it." }] })]);
  await desk.agent("scout", [call("offer_choices", { summary: "No filing yet.", choices })]);
  await desk.api("PUT", "channels/research", { lead: "lead", members: ["writer"] });
  await desk.api("PATCH", "/v1/workspace", { sec_contact: "Desk owner@example.com" });
  await desk.api("PUT", "watchlists/chips", { tickers: ["SAMPLE"] });
  await desk.api("PUT", "automations/briefing", { agent: "scout", goal: "Brief us", schedule: { every: "24h" } });
  const task = await desk.give("channels/research", "The fall is explained", { budget: 500 });
  await desk.give("agents/scout", "Margins are known", { on_failure: "ask" });
  const plan = await desk.api("POST", "agents/analyst/plans", PLAN);
  await desk.api("POST", "agents/analyst/decisions", { title: "Currency", text: "Quote in euros." });
  await desk.api("POST", "agents/analyst/items", { title: "Ask for the ledger" });
  const { hash } = await desk.api("POST", "workflows", { source: WORKFLOW, inputs: { ticker: "SAMPLE" } });
  for (const action of ["approve", "run"]) await desk.api("POST", `workflows/${hash}/${action}`);
  const note = await desk.api("POST", "notes", { title: "Anvils sell", body: NOTE });
  await desk.api("PUT", `notes/${note.id}`, { title: "Anvils sell well", body: NOTE });
  const inbox = () => desk.api("GET", `/v1/inbox?project=${desk.name}`);
  await eventually("two cards and a choice", async () => (await inbox()).items.length === 3);
  return {
    "channels/research": "wants to run",
    inbox: "Use the estimate",
    notes: "Anvils sell well",
    [`notes/${note.id}`]: "$1,250 million",
    [`notes/${note.id}/edit`]: "25.0%",
    [`notes/${note.id}/versions`]: "Figures that differ",
    automations: "Task · briefing",
    "automations/briefing": "There is no cap.",
    plans: PLAN.title,
    [`plans/agents/analyst/${plan.id}`]: "Compare",
    [`plans/workflows/${hash}`]: "figures right?",
    "records/agents/analyst": "Ask for the ledger",
    "research?ticker=ANVL": "Revenue",
    [`research?source=${ANNUAL_REPORT}&section=7`]: "Mojave",
    operations: "Projection lag",
    "operations/spend": "Margins are known",
    tasks: "Margins are known",
    [`tasks/${task.id}`]: "owner gave it",
    "settings/agents": "You follow script",
    "settings/channels": "Lead",
    "settings/members": "Members",
    "settings/watchlists": "SAMPLE",
    "settings/files": "There is no file yet.",
    "settings/research": "earnings-review",
    "settings/caps": "Delegation and workflows",
  };
}
