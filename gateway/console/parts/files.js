// The project's files, which open in place so that a note can be read without a download.

import { escapePath, send } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { never, of, useList, useLoad } from "../lib/load.js";
import { Dialog, Opener } from "./controls.js";
import { Code, Empty, Panel, Show } from "./display.js";
import { Markdown } from "./markdown.js";

const MAX_SHOWN_BYTES = 256 * 1024;
const FILES_SEARCHED = 1000;

/** Null if the file is too long to show, or is not text. @param {string} address */
async function readText(address) {
  const response = await send(address);
  if (Number(response.headers.get("content-length")) > MAX_SHOWN_BYTES) {
    await response.body?.cancel();
    return null;
  }
  const text = await response.text();
  return /[\0\uFFFD]/.test(text) || text.startsWith("%PDF") ? null : text;
}

/** @param {{file: string, close: () => void}} props */
function FileDialog({ file, close }) {
  const address = `${useDesk().path}/files/${escapePath(file)}`;
  /** @param {string | null} text */
  const show = (text) => {
    if (text === null) return html`<${Empty}>This file is too long to show here, or is not plain text.<//>`;
    return file.endsWith(".md") ? html`<${Markdown} text=${text} />` : html`<${Code} value=${text} />`;
  };
  return html`
    <${Dialog} title=${file} close=${close}>
      <a href=${address} download>Download</a>
      <${Show} of=${useLoad(address, () => readText(address), never)} show=${show} />
    <//>`;
}

/** @param {{paths?: string[]}} props */
export function Files({ paths = [] }) {
  /** @param {string} file */
  const item = (file) =>
    html`<li key=${file}><${Opener} tone="link file" dialog=${FileDialog} with=${{ file }}>${file}<//></li>`;
  return paths.length > 0 && html`<ul class="files">${paths.map(item)}</ul>`;
}

/** What a task has written. Its bar leaves out what its members wrote. @param {{bar: Bar}} props */
export function TaskFiles({ bar }) {
  const { path } = useDesk();
  const members = bar.rounds.flatMap((round) => round.assignments.map(({ task }) => task));
  const { data = [] } = useList(members.length > 0 ? `${path}/files` : null, of("task"), FILES_SEARCHED);
  const theirs = data.filter((file) => members.includes(file.task)).map((file) => file.path);
  const paths = [...new Set([...bar.files, ...theirs])];
  return paths.length > 0 && html`<${Panel} title="Files"><${Files} paths=${paths} /><//>`;
}
