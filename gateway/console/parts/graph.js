// A workflow's steps as a graph, from left to right in the order that they can run.

import { words } from "../lib/format.js";
import { html } from "../lib/html.js";
import { toneOf } from "./display.js";

const [WIDTH, HEIGHT, ACROSS, DOWN, MARGIN] = [168, 52, 220, 68, 4];
const [NAME_SHOWN, DETAIL_SHOWN] = [20, 24];

/** Each step goes one column after the last that it needs. @param {Step[]} steps */
function layOut(steps) {
  /** @type {Map<string, {x: number, y: number}>} */
  const places = new Map();
  /** @type {Map<number, number>} */
  const filled = new Map();
  for (let waiting = steps; waiting.length > 0; waiting = waiting.filter((step) => !places.has(step.name))) {
    for (const { name, needs } of waiting) {
      if (!needs.every((need) => places.has(need))) continue;
      const x = Math.max(MARGIN, ...needs.map((need) => (places.get(need)?.x ?? 0) + ACROSS));
      const row = filled.get(x) ?? 0;
      filled.set(x, row + 1);
      places.set(name, { x, y: MARGIN + row * DOWN });
    }
  }
  return places;
}

/** @param {{steps: Step[]}} props */
export function Graph({ steps }) {
  const places = layOut(steps);
  /** @param {string} name */
  const at = (name) => places.get(name) ?? { x: 0, y: 0 };
  const width = Math.max(...steps.map(({ name }) => at(name).x)) + WIDTH + MARGIN;
  const height = Math.max(...steps.map(({ name }) => at(name).y)) + HEIGHT + MARGIN;
  /** @param {string} from @param {string} to */
  const edge = (from, to) => {
    const [x1, y1, x2, y2] = [at(from).x + WIDTH, at(from).y + HEIGHT / 2, at(to).x, at(to).y + HEIGHT / 2];
    return html`<path d="M${x1} ${y1} C${x1 + 30} ${y1} ${x2 - 30} ${y2} ${x2} ${y2}" />`;
  };
  /** @param {Step} step */
  const node = ({ name, state, agent }) => html`
    <g class=${toneOf(state)} transform="translate(${at(name).x} ${at(name).y})">
      <rect width=${WIDTH} height=${HEIGHT} rx="8" />
      <text x="12" y="22" class="name">${name.slice(0, NAME_SHOWN)}</text>
      <text x="12" y="40">${`${words(state)}${agent ? ` · ${agent}` : ""}`.slice(0, DETAIL_SHOWN)}</text>
    </g>`;
  return html`
    <div class="scroll" tabindex="0" role="region" aria-label="Graph">
      <svg class="graph" width=${width} height=${height} role="img" aria-label="The steps, and which needs which">
        ${steps.flatMap((step) => step.needs.map((need) => edge(need, step.name)))}${steps.map(node)}
      </svg>
    </div>`;
}
