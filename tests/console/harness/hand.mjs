// A hand that presses without looking, and a page's clock that stands still, so that "just after" holds under any load.

import assert from "node:assert/strict";
import { noteOf, sees } from "./browser.mjs";

/** Waits until the page is at rest, stops its clock, and puts the pointer on `control`. Timers still run. */
export async function handOn(page, control) {
  await control.hover();
  await page.waitForFunction(() => !document.querySelector("[aria-disabled]"));
  await page.evaluate(() => {
    window.stoppedAt = Math.ceil(performance.now()) + 60_000;
    performance.now = () => window.stoppedAt;
    Object.defineProperty(Event.prototype, "timeStamp", { get: () => window.stoppedAt, configurable: true });
  });
  const hand = new Hand(page);
  await hand.moveTo(control);
  return hand;
}

class Hand {
  #page;
  #point;

  constructor(page) {
    this.#page = page;
  }

  async moveTo(control) {
    const { x, y, width, height } = await control.boundingBox();
    this.#point = [x + width / 2, y + height / 2];
    await this.#page.mouse.move(...this.#point);
  }

  /** Waits until `control` is what the pointer is on. */
  async isOver(control) {
    const isAt = ([element, point]) => element.contains(document.elementFromPoint(...point));
    await this.#page.waitForFunction(isAt, [await control.elementHandle(), this.#point]);
  }

  wait(ms) {
    return this.#page.evaluate((ms) => (window.stoppedAt += ms), ms);
  }

  /** `clickCount` is 2 for the second half of a double click. */
  async click(clickCount = 1) {
    await this.#page.mouse.down({ clickCount });
    await this.#page.mouse.up({ clickCount });
  }

  /** Gives the paths that the page writes to because of `gesture`. */
  async writesOf(gesture) {
    const writes = [];
    const record = (request) => request.method() !== "GET" && writes.push(new URL(request.url()).pathname);
    this.#page.on("request", record);
    await gesture();
    // Whatever the gesture sent has left before this does.
    await Promise.all([this.#page.waitForResponse(/readyz/), this.#page.evaluate(() => void fetch("/readyz"))]);
    this.#page.off("request", record);
    return writes;
  }

  /** Checks that `gesture` changes nothing, and that the person is told so. */
  async isRefused(gesture = () => this.click(), why = "just moved or changed") {
    assert.deepEqual(await this.writesOf(gesture), []);
    await sees(noteOf(this.#page), why);
  }
}
