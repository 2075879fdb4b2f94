// What was said before the reader came, fetched newest first while the live text is already showing.

const RETRY_MS = 3000;
const PATIENCE_MS = 20_000; // a dead network closes nothing

export class History {
  #holes = []; // each lacks the finals between `after` and `before`
  #lecture;
  #busy = false;
  #fetchPage;
  #onPage;

  /** `fetchPage(before, signal)` resolves with the server's page; `onPage` gets its finals and translations. */
  constructor(fetchPage, onPage) {
    this.#fetchPage = fetchPage;
    this.#onPage = onPage;
  }

  /** Forget what was missing of the lecture before. */
  begin(lecture) {
    this.#lecture = lecture;
    this.#holes = [];
  }

  miss(after, before) {
    if (before > after + 1) this.#holes.unshift({ after, before });
  }

  async fill() {
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (this.#holes.length) await this.#narrow(this.#holes[0]);
    } catch ({ status }) {
      // Each try with a replaced code would count as a guess, and a class that is over does not come back.
      // The feed calls again whenever the status changes.
      if (![401, 403, 404].includes(status)) setTimeout(() => this.fill(), RETRY_MS);
    }
    this.#busy = false;
  }

  async #narrow(hole) {
    const page = await this.#fetchPage(hole.before, AbortSignal.timeout(PATIENCE_MS));
    const { lecture, finals, translations = [], more } = page;
    if (!this.#holes.includes(hole)) return;
    if (this.#lecture && lecture !== this.#lecture) {
      throw Object.assign(new Error("The server is at another lecture."), { status: lecture ? 409 : 404 });
    }
    const missed = finals.filter(({ seq }) => seq > hole.after);
    hole.before = missed[0]?.seq;
    if (!more || !(hole.before > hole.after + 1)) this.#holes.splice(this.#holes.indexOf(hole), 1);
    if (missed.length) this.#onPage(missed, translations);
  }
}
