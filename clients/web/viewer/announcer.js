// Screen-reader mode: each finished caption is announced once, and the focus never moves.

import { byId, element } from "../shared/dom.js";
import { writing } from "../shared/language.js";
import { preference } from "../shared/preferences.js";

// Long enough for a screen reader to have queued it; after that it would only repeat the transcript.
const LINGER_MS = 30_000;

export function announceFinals(feed, captions) {
  function announce(text) {
    // What was said before the reader came is there to browse, but is not read out.
    if (!text || !feed.joined || preference("announce") !== "true") return;
    const line = byId("announcer").appendChild(element("p", writing(feed.language), text));
    setTimeout(() => line.remove(), LINGER_MS);
  }

  feed.on("final", ({ text, kind }) => announce(text && kind === "note" ? `Note: ${text}` : text));
  feed.on("begin", ({ name }) => announce(name ? `New lecture: ${name}` : "New lecture"));
  captions.on("corrected", (line) => {
    announce(line.hidden ? "A caption was withdrawn." : `Correction: ${line.textContent}`);
  });
}
