// A stand-in for the SEC, with one made-up company.

import { once } from "node:events";
import { createServer } from "node:http";

export const ANNUAL_REPORT = "0000000077-25-000001";

const year = (fy, val, accn) => ({
  start: `${fy}-01-01`,
  end: `${fy}-12-31`,
  val,
  accn,
  fy,
  fp: "FY",
  form: "10-K",
  filed: `${fy + 1}-02-03`,
});
const revenue = [year(2023, 1_000_000_000, "0000000077-24-000001"), year(2024, 1_250_000_000, ANNUAL_REPORT)];
const recent = {
  accessionNumber: [ANNUAL_REPORT],
  form: ["10-K"],
  filingDate: ["2025-02-03"],
  reportDate: ["2024-12-31"],
  primaryDocument: ["report.htm"],
};
const FILES = {
  "company_tickers.json": { 0: { cik_str: 77, ticker: "ANVL", title: "Anvil Works" } },
  "submissions/CIK0000000077.json": { name: "Anvil Works", fiscalYearEnd: "1231", filings: { recent, files: [] } },
  "companyfacts/CIK0000000077.json": {
    cik: 77,
    entityName: "Anvil Works",
    facts: { "us-gaap": { Revenues: { label: "Revenues", units: { USD: revenue } } } },
  },
  "report.htm": `<html><p>FORM 10-K<p><b>Item 1. Business</b><p>We make anvils.<script>window.hacked = true</script>
    <p><b>Item 1A. Risk Factors</b><p>Coyotes may sue. &lt;img src=x onerror="window.hacked = true"&gt;
    <p><b>Item 7. Management's Discussion and Analysis</b>
    <table><tr><td><td colspan=2>2024<tr><td>Mojave<td>$<td>1,250</table></html>`,
};

export async function startSec() {
  const server = createServer((request, response) => {
    const file = Object.entries(FILES).find(([name]) => request.url.endsWith(name))?.[1];
    response.writeHead(file ? 200 : 404).end(typeof file === "object" ? JSON.stringify(file) : file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, stop: () => server.close() };
}
