// Tells a person, where they last pressed, why that press did nothing.

const SHOWN_MS = 6000;
const ROOM_PIXELS = 120;

const note = Object.assign(document.createElement("p"), { className: "note", role: "alert", popover: "manual" });
let timer = 0;

const hide = () => note.remove();
note.addEventListener("click", hide);
addEventListener("hashchange", hide);

/** The dialog that has the person's attention, or else the page. */
export const foreground = () => [...document.querySelectorAll("dialog:modal")].at(-1) ?? document.body;

/** Takes the last note down, and has the next one point at `control`. @param {Element} control */
export function moveNoteTo(control) {
  const { left, width, top, bottom } = control.getBoundingClientRect();
  // It must never cover the control that it asks to be pressed again.
  const isBelow = note.classList.toggle("below", top < ROOM_PIXELS);
  hide();
  note.style.setProperty("--x", `${left + width / 2}px`);
  note.style.setProperty("--y", `${isBelow ? bottom : top}px`);
}

/** @param {string} text */
export function showNote(text) {
  note.textContent = text;
  // A screen reader hears nothing from behind a dialog.
  foreground().append(note);
  note.showPopover();
  clearTimeout(timer);
  timer = setTimeout(hide, SHOWN_MS);
}
