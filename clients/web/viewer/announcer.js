// Screen-reader mode: each finished caption is announced once, and the focus never moves.

import { byId, element } from "../shared/dom.js";
import { writing } from "../shared/language.js";
import { sourceOf } from "../shared/line.js";
import { preference } from "../shared/preferences.js";
import { nameBefore, UNNAMED } from "../shared/speakers.js";

// Long enough for a screen reader to have queued it; after that it would only repeat the transcript.
const LINGER_MS = 30_000;
// A sentence is translated within 8 s of its start. One that is not must still be heard.
const TRANSLATION_PATIENCE_MS = 12_000;

export function announceFinals(feed, captions) {
  const awaited = new Map(); // the lines whose translation is to be announced, each with its timer

  function announce(text, language = feed.language) {
    // What was said before the reader came is there to browse, but is not read out.
    if (!text || !feed.joined || preference("announce") !== "true") return;
    const line = byId("announcer").appendChild(element("p", writing(language), text));
    setTimeout(() => line.remove(), LINGER_MS);
  }

  function announceLine(line, opening = openingOf(line)) {
    const { text, language } = sourceOf(line).final;
    announce(text && opening + text, language ?? feed.language);
  }

  function announceOrAwait(line, opening) {
    const { kind, language } = sourceOf(line).final;
    const translated = feed.translation && feed.translation !== language && kind !== "gap";
    if (!translated || !feed.joined) return announceLine(line, opening);
    // A correction to words that are yet to be announced is no news.
    if (!awaited.has(line))
      awaited.set(line, { opening, timer: setTimeout(() => giveUp(line), TRANSLATION_PATIENCE_MS) });
  }

  function stopWaiting(line) {
    const found = awaited.get(line);
    clearTimeout(found?.timer);
    awaited.delete(line);
    return found;
  }

  const giveUp = (line) => announceLine(line, stopWaiting(line).opening);

  feed.on("final", ({ seq, text }) =>
    captions.line(seq) ? announceOrAwait(captions.line(seq)) : announce(`Note: ${text}`),
  );
  feed.on("begin", ({ name }) => announce(name ? `New lecture: ${name}` : "New lecture"));
  captions.on("amended", (line) => {
    if (sourceOf(line).final.text) announceOrAwait(line, "Correction: ");
    else announce("A caption was withdrawn.");
  });
  captions.on("added", (line) => {
    const { covers = [], final } = sourceOf(line);
    const [found] = covers.map(stopWaiting).filter(Boolean);
    if (!found) return;
    // Sentences are translated in order, so any that this one has overtaken will not be.
    for (const [earlier, { opening }] of awaited) {
      if (!opening && !found.opening && sourceOf(earlier).final.seq < final.seq) giveUp(earlier);
    }
    announceLine(line, found.opening);
  });
}

function openingOf(line) {
  const name = nameBefore(line);
  if (name !== undefined) return `${name === UNNAMED ? "New speaker" : name}: `;
  return { note: "Note: ", sound: "Sound: " }[sourceOf(line).final.kind] ?? "";
}
