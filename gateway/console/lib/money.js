// Credits, always with their worth in dollars.

import { count, number } from "./format.js";

const CREDITS_PER_DOLLAR = 100;

/** Less than a cent keeps enough digits not to read as 0. @param {number} credits */
export function dollars(credits) {
  const digits = credits > 0 && credits < 1 ? { maximumSignificantDigits: 2 } : {};
  return (credits / CREDITS_PER_DOLLAR).toLocaleString("en-US", { style: "currency", currency: "USD", ...digits });
}

/** "500 credits ($5.00)" @param {number} credits */
export const money = (credits) => `${count(credits, "credit")} (${dollars(credits)})`;

/** "500 ($5.00)", for under a title that names the unit. @param {number} credits */
export const amount = (credits) => `${number(credits)} (${dollars(credits)})`;

/** "2 of 500 credits ($0.02 of $5.00)" @param {number} used @param {number} limit */
export const share = (used, limit) =>
  `${number(used)} of ${count(limit, "credit")} (${dollars(used)} of ${dollars(limit)})`;

/** @param {Api["BarCredits"]} credits */
export const spend = ({ spent, budget }) => (budget ? share(spent, budget) : `${money(spent)}, no budget`);

/** @param {Pick<WhyCall, "credits" | "estimated">} call a model call, whose `credits` may be `estimated` */
export const cost = ({ credits, estimated }) => `${estimated ? "about " : ""}${money(credits)}`;
