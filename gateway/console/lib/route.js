// The page is named in the address's fragment: #/PROJECT/PAGE/…?QUERY.

import { useEffect, useState } from "preact/hooks";
import { withQuery } from "./api.js";

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [path, query] = hash.slice(2).split("?");
  // Only names and ids belong here, and each goes on into an API path.
  const [project, page, ...rest] = path.split("/").map((part) => part.replace(/[^\w-]/g, ""));
  return { project, page, rest, query: new URLSearchParams(query) };
}

/** @param {string} address */
export function go(address) {
  location.hash = address;
}

/** Keeps a page's filters in its address, so that Back and a reload find them again. @param {Json} changes */
export function setQuery(changes) {
  const [page, query] = location.hash.split("?");
  location.replace(withQuery(page || "#/", { ...Object.fromEntries(new URLSearchParams(query)), ...changes }));
}
