// Overlay mode: two lines over slides or video, which clear when nobody is speaking.

import { byId } from "../shared/dom.js";
import { OVER } from "../shared/status.js";

const LINGER_MS = 10_000;
const LINE_CHARACTERS = 45;
// A slow reader's pace, with time to notice that the note is there.
const MS_PER_CHARACTER = 80;
const NOTICE_MS = 2000;
const SILENT_STATES = ["paused", "offline", ...OVER];

/** Speech would push such a note out of the two lines before it could be read. */
export const isLongNote = ({ kind, text }) => kind === "note" && text.length > LINE_CHARACTERS;

export function makeOverlay(feed, captions) {
  let timer;
  let opening = true;
  const postpone = () => {
    clearTimeout(timer);
    timer = setTimeout(() => captions.clear(), LINGER_MS);
  };
  feed.on("partial", postpone);
  feed.on("final", postpone);
  feed.on("begin", () => captions.clear());
  feed.on("hello", () => (opening = true));
  feed.on("status", ({ state }) => {
    // A connection begins with the last few captions, however long ago they were said.
    if (opening && SILENT_STATES.includes(state)) captions.clear();
    opening = false;
  });
  showLongNotes(feed);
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
  feed.on("correction", ({ seq, text }) => {
    const index = notes.findIndex((note) => note.seq === seq);
    if (index >= 0) notes.splice(index, 1, ...(text ? [{ seq, text }] : []));
    if (index === 0) showFirst();
  });
}
