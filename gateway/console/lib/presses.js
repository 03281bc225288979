// Every press of every control passes here first. It goes through only if the person can have meant it.

import { moveNoteTo, showNote } from "./note.js";
import { CONTROLS, isUnsettled, meaningOf, watchPlaces } from "./places.js";

const DOUBLE_MS = 500;
const DOUBLE_PIXELS = 8;
const CHANGED = "This has just moved or changed, so that press was ignored. Check it, then press again.";
const DOUBLED = "A double press counts once.";

/** The control that a button or a key is down on, and its meaning then, if that had settled.
 * @type {{control: Element, meaning?: string} | undefined} */
let held;
/** The last press, unless another key has come since. A key's is at 0, 0.
 * @type {{x: number, y: number, at: number, refusal?: string} | undefined} */
let last;

/** @param {Event} event */
const controlOf = ({ target }) => (target instanceof Element ? target.closest(CONTROLS) : null);

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopPropagation();
}

/** @param {Event} event @param {import("./places.js").Point} [point] */
function hold(event, point) {
  const control = controlOf(event);
  if (!control) held = undefined;
  else held = { control, meaning: isUnsettled(control, event.timeStamp, point) ? undefined : meaningOf(control) };
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  if (event.key !== "Enter" && event.key !== " ") last = undefined;
  if (!event.repeat) hold(event);
  else if (event.key === "Enter" && !event.shiftKey) swallow(event);
}

/** `detail` follows the system's own double-click time, which can be longer. @param {MouseEvent} event */
const isDouble = ({ detail, timeStamp, x, y }) =>
  last !== undefined &&
  Math.hypot(x - last.x, y - last.y) < DOUBLE_PIXELS &&
  (detail > 1 || timeStamp - last.at < DOUBLE_MS);

/** Keys, and Enter in a form's field, arrive as clicks too, with a `detail` of 0. @param {MouseEvent} event */
function onClick(event) {
  const control = controlOf(event);
  if (!control) return;
  const hasChanged =
    (held?.control === control && held.meaning !== meaningOf(control)) ||
    isUnsettled(control, event.timeStamp, event.detail > 0 ? event : undefined);
  const refusal = hasChanged ? CHANGED : isDouble(event) ? (last?.refusal ?? DOUBLED) : undefined;
  held = undefined;
  last = { x: event.x, y: event.y, at: event.timeStamp, refusal };
  moveNoteTo(control);
  if (!refusal) return;
  swallow(event);
  showNote(refusal);
}

export function guardPresses() {
  watchPlaces();
  addEventListener("pointerdown", (event) => hold(event, event), true);
  addEventListener("keydown", onKeyDown, true);
  addEventListener("click", onClick, true);
}
