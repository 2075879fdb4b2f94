// Overlay mode: two lines over slides or video, which clear when nobody is speaking.

import { byId, element } from "../shared/dom.js";
import { writing } from "../shared/language.js";
import { makeLabel, nameBefore } from "../shared/speakers.js";
import { OVER } from "../shared/status.js";

const LINGER_MS = 10_000;
const LINE_CHARACTERS = 45;
const SENTENCES = 2;
// A slow reader's pace, with time to notice that the note is there.
const MS_PER_CHARACTER = 80;
const NOTICE_MS = 2000;
const SILENT_STATES = ["paused", "offline", ...OVER];

/** Speech would push such a note out of the two lines before it could be read. */
export const isLongNote = ({ kind, text }) => kind === "note" && text.length > LINE_CHARACTERS;

export function makeOverlay(feed, captions) {
  let timer;
  let opening = true;
  const clearTranslations = showTranslations(feed, captions);
  const clear = () => {
    captions.clear();
    clearTranslations();
  };
  const postpone = () => {
    clearTimeout(timer);
    timer = setTimeout(clear, LINGER_MS);
  };
  feed.on("partial", postpone);
  feed.on("final", postpone);
  feed.on("translation", ({ seq }) => captions.line(seq) && postpone());
  feed.on("begin", clear);
  feed.on("hello", () => (opening = true));
  feed.on("status", ({ state }) => {
    // A connection begins with the last few captions, however long ago they were said.
    if (opening && SILENT_STATES.includes(state)) clear();
    opening = false;
  });
  showLongNotes(feed);
}

/**
 * The words being spoken would push a translation out of the two lines as it came, so the newest translations
 * have a box of their own above the original. Returns a function that clears it.
 */
function showTranslations(feed, captions) {
  const box = byId("translated");
  let shown = [];

  function show(translations) {
    shown = translations.sort((a, b) => a.seq - b.seq).slice(-SENTENCES);
    box.replaceChildren(...shown.filter(({ text }) => text).map(paragraph));
    box.hidden = !box.firstChild;
  }

  function paragraph({ text, language, first_seq: first }) {
    const name = nameBefore(captions.line(first));
    return element("p", writing(language), name === undefined ? "" : makeLabel(name), text);
  }

  feed.on("translation", (translation) => {
    const [same] = shown.filter(({ seq }) => seq === translation.seq);
    if (!captions.line(translation.first_seq) || same?.revision >= translation.revision) return;
    show([...shown.filter((other) => other !== same), translation]);
  });
  feed.on("languages", ({ chosen }) => show(shown.filter(({ language }) => language === chosen)));
  captions.on("corrected", () => show(shown));
  return () => show([]);
}

/** Each has a box of its own, and turns its pages if it does not fit. */
function showLongNotes(feed) {
  const box = byId("long-note");
  const notes = [];
  let timer;

  function showFirst() {
    clearTimeout(timer);
    Object.assign(box, { hidden: !notes.length, textContent: notes[0]?.text ?? "", scrollTop: 0 });
    if (notes.length) awaitReading();
  }

  function awaitReading() {
    const share = box.clientHeight / box.scrollHeight;
    timer = setTimeout(turnPage, NOTICE_MS + MS_PER_CHARACTER * notes[0].text.length * share);
  }

  function turnPage() {
    const line = parseFloat(getComputedStyle(box).lineHeight);
    if (box.scrollHeight - box.scrollTop - box.clientHeight < line / 2) {
      notes.shift();
      return showFirst();
    }
    box.scrollTop += line * Math.max(1, Math.floor((box.clientHeight + 1) / line));
    awaitReading();
  }

  feed.on("final", (final) => feed.joined && isLongNote(final) && notes.push(final) === 1 && showFirst());
  feed.on("correction", reword);
  feed.on("translation", (translation) => translation.text && reword(translation));

  function reword({ seq, text }) {
    const index = notes.findIndex((note) => note.seq === seq);
    if (index >= 0) notes.splice(index, 1, ...(text ? [{ seq, text }] : []));
    if (index === 0) showFirst();
  }
}
