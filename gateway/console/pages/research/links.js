// Addresses within the research page.

import { withQuery } from "../../lib/api.js";
import { useDesk } from "../../lib/html.js";

export function useResearchLink() {
  const { link } = useDesk();
  /** @param {{ticker?: string, q?: string, source?: string, section?: string, part?: number}} place */
  return (place) => link(withQuery("research", place));
}
