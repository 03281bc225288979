// The project's files, which open in place so that a note can be read without a download.

import { escapePath, list, send, withQuery } from "../lib/api.js";
import { html, useDesk } from "../lib/html.js";
import { never, of, useList, useLoad } from "../lib/load.js";
import { Dialog, Opener } from "./controls.js";
import { Badge, Code, Empty, Panel, Show } from "./display.js";
import { Markdown } from "./markdown.js";

const MAX_SHOWN_BYTES = 256 * 1024;
const FILES_SEARCHED = 1000;
const VERSIONS_SEARCHED = 1000;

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

/** With `blob`, it reads the version that has that content.
 * @param {string} project its API path @param {string} file @param {string} [blob] */
async function readFile(project, file, blob) {
  /** @type {FileVersion[]} */
  const versions = blob ? (await list(`${project}/file-versions/${escapePath(file)}`, VERSIONS_SEARCHED)).items : [];
  const version = versions.find((it) => it.blob === blob)?.version;
  if (blob && !version) throw new Error(`That version of ${file} is not among its latest ${VERSIONS_SEARCHED}.`);
  const address = withQuery(`${project}/files/${escapePath(file)}`, { version });
  return { address, version, text: await readText(address) };
}

/** @param {{file: string, blob?: string, close: () => void}} props */
function FileDialog({ file, blob, close }) {
  const { path } = useDesk();
  /** @param {string | null} text */
  const content = (text) => {
    if (text === null) return html`<${Empty}>This file is too long to show here, or is not plain text.<//>`;
    return file.endsWith(".md") ? html`<${Markdown} text=${text} />` : html`<${Code} value=${text} />`;
  };
  /** @param {Awaited<ReturnType<typeof readFile>>} read */
  const show = ({ address, version, text }) =>
    html`<a href=${address} download>Download${version && ` version ${version}`}</a>${content(text)}`;
  return html`
    <${Dialog} title=${file} close=${close}>
      <${Show} of=${useLoad(file, () => readFile(path, file, blob), never)} show=${show} />
    <//>`;
}

/** @param {{file: string, blob?: string}} props */
const FileLink = (props) => html`<${Opener} tone="link file" dialog=${FileDialog} with=${props}>${props.file}<//>`;

/** @param {{paths?: string[]}} props */
export function Files({ paths = [] }) {
  /** @param {string} file */
  const item = (file) => html`<li key=${file}><${FileLink} file=${file} /></li>`;
  return paths.length > 0 && html`<ul class="files">${paths.map(item)}</ul>`;
}

/** The versions that a sign-off is about. @param {{pins: Pin[]}} props */
export function PinnedFiles({ pins }) {
  /** @param {Pin} pin */
  const item = ({ path, blob }) => html`
    <li key=${path}>
      ${blob ? html`<${FileLink} file=${path} blob=${blob} />` : html`${path} <${Badge} state="missing" />`}
    </li>`;
  return html`
    <ul class="files">${pins.map(item)}</ul>
    <small>You sign off these files as they are. A change to one withdraws this card.</small>`;
}

/** What a task has written. Its bar leaves out what its members wrote. @param {{bar: Bar}} props */
export function TaskFiles({ bar }) {
  const { path } = useDesk();
  const members = bar.rounds.flatMap((round) => round.assignments.map(({ task }) => task));
  /** @type {Paged<FileVersion>} */
  const { data = [] } = useList(members.length > 0 ? `${path}/files` : null, of("task"), FILES_SEARCHED);
  const theirs = data.filter((file) => file.task && members.includes(file.task)).map((file) => file.path);
  const paths = [...new Set([...bar.files, ...theirs])];
  return paths.length > 0 && html`<${Panel} title="Files"><${Files} paths=${paths} /><//>`;
}
