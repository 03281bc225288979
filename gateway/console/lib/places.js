// Where each control is and what it means, now and a moment ago.
//
// A control's meaning is its label, with the nearest `data-subject` around it. Set that wherever one element can come
// to act on something else under the same label.

import { foreground } from "./note.js";

export const CONTROLS = "button, .tick > input";
/** Nobody sees a control and aims at it in less than this. */
const AIM_MS = 500;
/** Someone who was about to press one control needs longer to see that another has taken its place. */
const SWAP_MS = 1000;
const MARK_EVERY_MS = 50;

/** @typedef {{x: number, y: number}} Point */
/** A control that is out of reach has no `box`, and one that is yet to appear has no `meaning`.
 * @typedef {{meaning?: string, box?: DOMRect}} Place */

/** @type {Map<Element, Place>} */
let present = new Map();
/** @type {(Place & {control: Element, until: number})[]} */
let past = [];
let timer = 0;

/** @param {Element} control */
export function meaningOf(control) {
  // A dialog keeps the subject that it was opened on.
  const subject = control.closest("[data-subject], dialog")?.getAttribute("data-subject");
  return JSON.stringify([subject, control.ariaLabel ?? (control.closest("label") ?? control).textContent]);
}

function survey() {
  const front = foreground();
  /** @param {Element} control @returns {[Element, Place]} */
  const placeOf = (control) => {
    const box = front.contains(control) ? (control.closest("label") ?? control).getBoundingClientRect() : undefined;
    return [control, { meaning: meaningOf(control), box }];
  };
  return new Map([...document.querySelectorAll(CONTROLS)].map(placeOf));
}

/** A click's coordinates are whole pixels, and a box's are not. @param {DOMRect | undefined} box @param {Point} at */
const holds = (box, { x, y }) =>
  box !== undefined && x >= box.left - 1 && x <= box.right + 1 && y >= box.top - 1 && y <= box.bottom + 1;

/** Whether a press at the time `at` may have been meant for something else. A key has no `point`: it goes to the
 * focus, which moves with its control.
 * @param {Element} control @param {number} at @param {Point} [point] */
export function isUnsettled(control, at, point) {
  const { meaning } = present.get(control) ?? {};
  return past.some((was) => {
    const age = at - was.until;
    if (was.control !== control) return age < SWAP_MS && point !== undefined && holds(was.box, point);
    if (was.meaning !== meaning) return age < (was.meaning ? SWAP_MS : AIM_MS);
    return age < AIM_MS && point !== undefined && !holds(was.box, point);
  });
}

/** Says which controls would refuse a click, for styles and for assistive software. */
function mark() {
  const now = performance.now();
  past = past.filter(({ until }) => now - until < SWAP_MS);
  for (const [control, { box }] of present) {
    const centre = box && { x: box.left + box.width / 2, y: box.top + box.height / 2 };
    control.ariaDisabled = isUnsettled(control, now, centre) ? "true" : null;
  }
  clearTimeout(timer);
  if (past.length > 0) timer = setTimeout(mark, MARK_EVERY_MS);
}

/** Records what the page has moved or changed. Code that scrolls by itself calls this afterwards. */
export function noticeChanges() {
  const [before, until] = [present, performance.now()];
  present = survey();
  for (const control of new Set([...before.keys(), ...present.keys()])) {
    const was = before.get(control) ?? {};
    if (JSON.stringify(was) !== JSON.stringify(present.get(control))) past.push({ ...was, control, until });
  }
  mark();
}

export function watchPlaces() {
  const attributeFilter = ["aria-label", "class", "data-subject", "open", "style"];
  const changes = { subtree: true, childList: true, characterData: true, attributeFilter };
  new MutationObserver(noticeChanges).observe(document.body, changes);
  // What people move themselves does not take them by surprise.
  for (const type of ["scroll", "resize", "input"]) addEventListener(type, () => (present = survey()), true);
}
