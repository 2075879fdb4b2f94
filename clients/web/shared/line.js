// One finished caption on the page, and the final that it shows.

import { clock, element } from "./dom.js";

// Below this, the recogniser itself thinks a word more likely wrong than right.
const DOUBTFUL = 0.5;

const shown = new WeakMap();

export function makeLine(final, lecture) {
  const line = element("span", { className: "caption" });
  Object.assign(line.dataset, { seq: final.seq, kind: final.kind, time: clock(final.start) });
  shown.set(line, { final, lecture });
  drawLine(line);
  return line;
}

/** The `final` that a line shows, with its corrections, and the `lecture` that it is part of. */
export const sourceOf = (line) => shown.get(line);

export function correctLine(line, { text, revision, words = [] }) {
  Object.assign(sourceOf(line).final, { text, revision, words });
  drawLine(line);
}

/** Write the line's text, with the part between two offsets highlighted. */
export function drawLine(line, from = 0, to = 0) {
  const { final } = sourceOf(line);
  const part = (start, end) => withDoubts(final, start, end);
  const match = from < to ? [...part(0, from), element("mark", {}, ...part(from, to))] : [];
  line.replaceChildren(...match, ...part(to, final.text.length));
  line.hidden = !final.text;
  if (final.revision) line.dataset.revision = final.revision;
}

/** The lines as one `text`, so that a phrase is found even where it runs from one caption into the next. */
export function joinLines(lines) {
  const starts = new Map();
  let text = "";
  for (const line of lines) {
    starts.set(line, text.length);
    text += `${line.textContent} `;
  }
  return { text, starts };
}

/** Highlight a part of what `joinLines` gave. Returns the lines that it lies in. */
export function highlight(starts, start, end) {
  const marked = [];
  for (const [line, offset] of starts) {
    if (offset >= end) break;
    const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, line.textContent.length)];
    if (from >= to) continue;
    drawLine(line, from, to);
    marked.push(line);
  }
  return marked;
}

function withDoubts({ text, words = [] }, start, end) {
  const parts = [];
  let wordEnd = 0;
  for (const word of words) {
    const wordStart = text.indexOf(word.text, wordEnd);
    if (wordStart < 0) break;
    wordEnd = wordStart + word.text.length;
    const [from, to] = [Math.max(wordStart, start), Math.min(wordEnd, end)];
    if (word.confidence >= DOUBTFUL || from >= to) continue;
    parts.push(text.slice(start, from), element("span", { className: "doubtful" }, text.slice(from, to)));
    start = to;
  }
  return [...parts, text.slice(start, end)].filter(Boolean);
}
