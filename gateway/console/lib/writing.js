// The reply that is being written, piece by piece.

import { useEffect, useState } from "preact/hooks";
import { onChange, onLost, onText } from "./live.js";

/** @typedef {LiveText & {settledAt?: number}} Reply */

/** A call that ended without a reply leaves no message to wait for. @param {Reply} reply @param {LogEvent} event */
function replyAfter(reply, { type, stream, position, data }) {
  if (type !== "call_settled" || data.call !== reply.call || !stream.endsWith(reply.task)) return reply;
  return data.outcome.replied ? { ...reply, settledAt: position } : null;
}

/** The reply that the session's own agent is writing. It stays up until the whole message has been read.
 * @param {string} session @param {Message[] | undefined} messages */
export function useWriting(session, messages) {
  const [reply, setReply] = useState(/** @type {Reply | null} */ (null));
  useEffect(() => {
    const stopText = onText((piece) => {
      if (piece.session !== session || piece.task !== piece.root) return;
      setReply((old) => {
        const before = old?.task === piece.task && old.call === piece.call ? old.text : "";
        return { ...piece, text: before + piece.text };
      });
    });
    const stopEvents = onChange((event) => setReply((old) => (old && event ? replyAfter(old, event) : old)));
    const stopLosses = onLost(() => setReply(null));
    return () => [stopText, stopEvents, stopLosses].forEach((stop) => stop());
  }, [session]);
  const isStored = (messages?.[0]?.position ?? 0) >= (reply?.settledAt ?? Infinity);
  return isStored ? "" : reply?.text;
}
