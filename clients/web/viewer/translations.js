// Each translated sentence, in the place of the captions that it covers. Those stay on the page, hidden, so
// that they come back when it is withdrawn or the reader chooses another language.

import { importantChanges } from "../shared/changes.js";
import { element, setText } from "../shared/dom.js";
import { IDEOGRAPHIC, writing } from "../shared/language.js";
import { correctedByPerson, drawLine, makeLine, sourceOf } from "../shared/line.js";

// A whole lecture's translations come one a message, and each layout of the page would hold up the live text.
const REST_MS = 100;

export class Translations {
  #captions;
  #language = null;
  #revisions = new Map(); // the latest of each of the current lecture's translations, by seq
  #waiting = new Map(); // those that are not on the page yet, perhaps because their captions are not
  #amended = new WeakSet(); // lines with a change that matters, which their translation does not have yet
  #newestSeq = 0;
  #resting = false;

  constructor(feed, captions) {
    this.#captions = captions;
    feed.on("translation", (translation) => {
      if (translation.revision <= (this.#revisions.get(translation.seq) ?? -1)) return;
      this.#revisions.set(translation.seq, translation.revision);
      this.#waiting.set(translation.seq, translation);
      this.#showWaiting();
    });
    for (const arrival of ["final", "earlier"]) feed.on(arrival, () => this.#showWaiting());
    feed.on("begin", () => this.#forget());
    feed.on("languages", ({ chosen }) => chosen !== this.#language && this.#changeLanguage(chosen));
    captions.on("corrected", (line) => sourceOf(line).translation && follow(sourceOf(line).translation));
    captions.on(
      "amended",
      (line) => sourceOf(line).translation && sourceOf(line).changes.length && this.#amended.add(line),
    );
  }

  #forget() {
    this.#revisions.clear();
    this.#waiting.clear();
    this.#newestSeq = 0;
  }

  #changeLanguage(language) {
    this.#language = language;
    this.#forget();
    const shown = this.#captions.all().filter((line) => sourceOf(line).covers);
    const lines = shown.flatMap((line) => sourceOf(line).covers);
    if (shown.length) this.#captions.rearrange(lines, () => shown.forEach(uncover));
    for (const line of lines) this.#captions.emit("added", line);
  }

  #rest() {
    this.#resting = true;
    setTimeout(() => {
      this.#resting = false;
      this.#showWaiting();
    }, REST_MS);
  }

  #showWaiting() {
    if (this.#resting) return;
    const ready = [...this.#waiting.values()]
      .map((translation) => ({ translation, covers: this.#covered(translation) }))
      .filter(({ covers }) => covers.length);
    if (!ready.length) return;
    this.#rest();
    // A new revision follows from a correction, which must not still be waiting.
    if (ready.some(({ translation }) => translation.revision)) this.#captions.applyCorrections();
    const lines = ready.flatMap(({ covers }) => covers);
    const newest = Math.max(...ready.map(({ translation }) => translation.seq));
    const change = () => ready.forEach(({ translation, covers }) => this.#show(translation, covers));
    this.#captions.rearrange(lines, change, { calmly: newest <= this.#newestSeq });
    this.#newestSeq = Math.max(newest, this.#newestSeq);
    for (const { covers } of ready) {
      const { translation } = sourceOf(covers[0]);
      for (const line of translation ? [translation] : covers) this.#captions.emit("added", line);
    }
  }

  /** The lines that a translation covers, or none unless they are all on the page. */
  #covered({ first_seq: first, seq: last }) {
    if (!this.#captions.line(first) || !this.#captions.line(last)) return [];
    const lines = Array.from({ length: last - first + 1 }, (_, index) => this.#captions.line(first + index));
    return lines.every(Boolean) ? lines : [];
  }

  #show(translation, covers) {
    this.#waiting.delete(translation.seq);
    const old = sourceOf(covers[0]).translation;
    if (old) uncover(old);
    if (!translation.text) return;
    const line = cover(covers, translation);
    if (covers.filter((one) => this.#amended.delete(one)).length) markChanges(line, old?.textContent ?? "");
  }
}

function cover(covers, { text, language }) {
  const [first, last] = [covers[0], covers.at(-1)].map(sourceOf);
  const line = makeLine({ ...first.final, text, language, end: last.final.end, words: [] }, first.lecture);
  const original = element("span", { className: "original", ...writing(covers[0].parentNode.lang) });
  covers[0].before(element("span", { className: "sentence", ...writing(language) }, line, original));
  sourceOf(line).covers = covers;
  for (const covered of covers) {
    sourceOf(covered).translation = line;
    drawLine(covered);
  }
  follow(line);
  return line;
}

function uncover(line) {
  for (const covered of sourceOf(line).covers) {
    sourceOf(covered).translation = null;
    drawLine(covered);
  }
  line.parentNode.remove();
}

/** Bring what a translation takes from its captions up to date. */
function follow(line) {
  const { covers, final } = sourceOf(line);
  const finals = covers.map((covered) => sourceOf(covered).final);
  const spaced = finals.map(({ text }) => (!text || IDEOGRAPHIC.test(text.slice(-1)) ? text : `${text} `));
  setText(line.nextSibling, spaced.join("").trim());
  final.speaker = finals[0].speaker;
  final.revision = Math.max(...finals.map(({ revision }) => revision));
  final.by = finals.some(correctedByPerson) ? null : "model";
  drawLine(line);
}

/** Where the change cannot be found again in the translation, all of it is marked. */
function markChanges(line, before) {
  const source = sourceOf(line);
  const { text, language } = source.final;
  const [changes] = importantChanges([before], [text], language);
  source.changes = changes.length ? changes : [{ from: 0, to: text.length }];
  drawLine(line);
}
