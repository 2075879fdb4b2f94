// The lines that the reader has marked, and their notes. They never leave this browser.
//
// Each has an entry of its own, so that two tabs cannot overwrite each other's. It holds the caption's
// text, because the page has only the latest lectures.

const PREFIX = "captiond.mark.1.";

const unsaved = new Map(); // what storage refused still holds for this visit

/** A translation has the mark of any caption that it covers, so a mark shows in every language. */
function keyOf({ lecture, final, covers = [] }) {
  const key = (seq) => `${PREFIX}${lecture.id}.${seq}`;
  return covers.map(({ dataset }) => key(dataset.seq)).find(read) ?? key(final.seq);
}

/** The mark on a line's source, as {lecture, final, note}, or null. */
export const markOn = (source) => read(keyOf(source));

/** Every mark, in the order in which the lines were said. */
export function allMarks() {
  const keys = new Set([...Object.keys(storage() ?? {}), ...unsaved.keys()]);
  const marks = [...keys].filter((key) => key.startsWith(PREFIX)).map(read);
  const order = ({ lecture }) => `${lecture.started} ${lecture.id}`;
  return marks.filter(Boolean).sort((a, b) => order(a).localeCompare(order(b)) || a.final.seq - b.final.seq);
}

/** Returns false if it will last only as long as the page. */
export function mark(source, note) {
  const { id, name, started } = source.lecture;
  const { seq, start, text, speaker } = source.final;
  const entry = { lecture: { id, name, started }, final: { seq, start, text, speaker }, note };
  try {
    localStorage.setItem(keyOf(source), JSON.stringify(entry));
    unsaved.delete(keyOf(source));
    return true;
  } catch {
    unsaved.set(keyOf(source), entry);
    return false;
  }
}

export function unmark(source) {
  while (markOn(source)) {
    const key = keyOf(source);
    unsaved.delete(key);
    storage()?.removeItem(key);
  }
}

function read(key) {
  try {
    return unsaved.get(key) ?? JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function storage() {
  try {
    return localStorage;
  } catch {
    return null; // site data is blocked, as it often is in a frame
  }
}
