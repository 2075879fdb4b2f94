// When corrections reach the screen. A person's do at once. A model's wait while they would move the words
// that are being read, unless they change something that matters.

import { importantChanges } from "./changes.js";
import { sourceOf } from "./line.js";

// A stretch's corrections are sent together, and must be seen together: a word may move between captions.
const BURST_MS = 100;
const LONGEST_RUN = 20; // captions compared at once; the cost grows with the square of this

export class Corrections {
  #waiting = new Map(); // the latest correction of each line
  #timer = null;
  #reviewed = true;
  #page;

  /**
   * @param {object} page
   * @param {(line: Element) => boolean} page.disturbs Changing this line now would move what is being read.
   * @param {(revisions: {line, correction, changes}[]) => void} page.apply
   */
  constructor(page) {
    this.#page = page;
  }

  add(line, correction) {
    const earlier = this.#waiting.get(line);
    if (correction.revision <= (earlier ?? sourceOf(line).final).revision) return;
    this.#waiting.set(line, { ...correction, speaker: correction.speaker ?? earlier?.speaker });
    this.#reviewed = false;
    if (correction.by !== "model") return this.flush();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#review(), BURST_MS);
  }

  flush(revisions = this.#revisions()) {
    clearTimeout(this.#timer);
    this.#waiting.clear();
    if (revisions.length) this.#page.apply(revisions);
  }

  #review() {
    const revisions = this.#reviewed ? undefined : this.#revisions();
    const urgent = revisions?.some(({ changes }) => changes.length);
    const moves = ([line, { text }]) => text !== sourceOf(line).final.text && this.#page.disturbs(line);
    this.#reviewed = true;
    if (urgent || ![...this.#waiting].some(moves)) this.flush(revisions);
    else this.#timer = setTimeout(() => this.#review(), BURST_MS);
  }

  #revisions() {
    const all = [...this.#waiting].map(([line, correction]) => ({ line, correction, changes: [] }));
    const reworded = all
      .filter(({ line, correction }) => correction.by === "model" && correction.text !== finalOf(line).text)
      .sort((a, b) => a.correction.seq - b.correction.seq);
    for (const run of neighbours(reworded)) {
      const before = run.map(({ line }) => finalOf(line).text);
      const after = run.map(({ correction }) => correction.text);
      const changes = importantChanges(before, after, run[0].line.closest("[lang]").lang);
      for (const [index, revision] of run.entries()) revision.changes = changes[index];
    }
    return all;
  }
}

const finalOf = (line) => sourceOf(line).final;

function neighbours(revisions) {
  const runs = [];
  for (const revision of revisions) {
    const run = runs.at(-1);
    // A sound or a note may lie between two captions of one stretch.
    const near = run && revision.correction.seq - run.at(-1).correction.seq <= 2;
    if (near && run.length < LONGEST_RUN) run.push(revision);
    else runs.push([revision]);
  }
  return runs;
}
