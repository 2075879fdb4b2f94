// Says in words whether captions are flowing, so that a fault never looks like silence.

import { byId, setText } from "./dom.js";

// Each is a label, a tone, and what it means for the reader.
const STATES = {
  listening: ["Live", "good", ""],
  loading: ["Starting", "wary", "Captions are starting."],
  paused: ["Paused", "wary", "The lecturer has paused captions."],
  "no-audio": ["No audio", "bad", "No sound from the microphone. Tell the lecturer."],
  lagging: ["Behind", "wary", "Captions are running behind the speaker."],
  pausing: ["Pausing…", "wary", "Not paused yet. What you say may still be captioned."],
  resuming: ["Resuming…", "wary", ""],
  ended: ["Ended", "idle", "Captions have ended."],
  "lecture-ended": ["Ended", "idle", "The lecture has ended."],
  "between-classes": ["No class", "idle", "No class is under way."],
  stored: ["Past lecture", "idle", ""],
  closed: ["Not your class", "idle", ""],
  offline: ["Offline", "bad", "Captions have stopped in this room. Waiting for them."],
  disconnected: ["Disconnected", "bad", "Connection lost. Trying again by itself."],
  refused: ["Disconnected", "bad", ""],
};

/** The states in which nothing more will be said for now. */
export const OVER = ["ended", "lecture-ended", "between-classes", "stored"];

export const describeState = (state) => STATES[state] ?? [state, "wary", ""];

/** `reason`, if given, takes the place of the usual explanation. */
export function showStatus(state, reason = "") {
  const [label, tone, meaning] = describeState(state);
  const [badge, notice] = [byId("state"), byId("notice")];
  setText(badge, label);
  setText(notice, reason || meaning);
  badge.dataset.tone = tone;
  notice.dataset.tone = tone === "good" ? "wary" : tone; // such as one microphone of several that is lost
  notice.hidden = !notice.textContent;
  document.body.dataset.state = state;
}
