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

/**
 * The `final` that a line shows, with its corrections, and the `lecture` that it is part of. It may also have
 * its speaker's `label`, and a model's important `changes`. A line that is hidden behind another has that
 * `translation`, which in turn has the lines that it `covers`.
 */
export const sourceOf = (line) => shown.get(line);

/** The line that shows in the place of this one, which is itself unless a translation has come or gone. */
export function standIn(line) {
  const { translation, covers } = sourceOf(line);
  return covers && !line.isConnected ? standIn(covers[0]) : (translation ?? line);
}

export const correctedByPerson = ({ revision, by }) => revision > 0 && by !== "model";

/** What brings any earlier revision of this final up to date. */
export const correctionOf = (final) => ({ ...final, speaker: final.speaker ?? "" });

export function correctLine(line, { text, revision, words = [], by, speaker }, changes = []) {
  const source = sourceOf(line);
  if (text !== source.final.text) source.changes = changes;
  Object.assign(source.final, { text, revision, words, by: by === "model" ? by : null });
  if (typeof speaker === "string") source.final.speaker = speaker || null;
  drawLine(line);
}

/** Write a line's text, or a plain node's, with the part between two offsets highlighted. */
export function drawLine(line, from = 0, to = 0) {
  const { final = { text: line.textContent }, changes = [], translation } = sourceOf(line) ?? {};
  const spans = [...changes.map(changedSpan), ...doubtfulSpans(final)].sort((a, b) => a.from - b.from);
  const part = (start, end) => withSpans(final.text, spans, start, end);
  const match = from < to ? [...part(0, from), element("mark", {}, ...part(from, to))] : [];
  line.replaceChildren(...match, ...part(to, final.text.length));
  line.hidden = !final.text || Boolean(translation);
  if (correctedByPerson(final)) line.dataset.revision = final.revision;
  else delete line.dataset.revision;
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

function changedSpan({ from, to, was }) {
  return { from, to, className: "changed", title: was ? `Changed from “${was}”` : "Changed" };
}

function doubtfulSpans({ text, words = [] }) {
  const spans = [];
  let wordEnd = 0;
  for (const word of words) {
    const wordStart = text.indexOf(word.text, wordEnd);
    if (wordStart < 0) break;
    wordEnd = wordStart + word.text.length;
    if (word.confidence < DOUBTFUL) spans.push({ from: wordStart, to: wordEnd, className: "doubtful" });
  }
  return spans;
}

function withSpans(text, spans, start, end) {
  const parts = [];
  for (const { from: spanStart, to: spanEnd, ...properties } of spans) {
    const [from, to] = [Math.max(spanStart, start), Math.min(spanEnd, end)];
    if (from >= to) continue;
    parts.push(text.slice(start, from), element("span", properties, text.slice(from, to)));
    start = to;
  }
  return [...parts, text.slice(start, end)].filter(Boolean);
}
