// Reads a table as spreadsheets save it. Each cell stays the text that it was.

/** Tabs and semicolons come first, because a file that uses them may have decimal commas. @param {string} text */
function separatorOf(text) {
  const head = text.slice(0, 10_000).replace(/"[^"]*"/g, "");
  const lines = head.split(/\r\n?|\n/).filter(Boolean);
  /** @param {string} separator */
  const share = (separator) => lines.filter((line) => line.includes(separator)).length / lines.length;
  return ["\t", ";"].find((separator) => share(separator) > 0.5) ?? ",";
}

/** @param {string} source @returns {string[][]} */
export function parseCsv(source) {
  const [hint = "", declared] = /^sep=([,;|\t])\r?\n/.exec(source) ?? [];
  const text = source.slice(hint.length);
  const separator = declared ?? separatorOf(text);
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)"|([^${separator}\\r\\n]*))([${separator}]|\\r\\n?|\\n|$)`, "g");
  /** @type {string[][]} */
  const rows = [[]];
  for (const [, quoted, bare, end] of text.matchAll(cell)) {
    rows.at(-1)?.push(quoted?.replaceAll('""', '"') ?? bare);
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}
