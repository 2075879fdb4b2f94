// Sending edits to the server, one at a time, and showing what came of each.

import { offerTerms } from "../console/terms.js";
import { showProblem } from "../shared/dialogs.js";
import { byId, count, setText } from "../shared/dom.js";

// The answer to any other edit does not say all that it changed.
const OF_TEXT_ALONE = ["correct", "replace", "remove", "speaker", "name-speaker"];

export class Edits {
  #course;
  #feed;
  #turn = Promise.resolve();
  #undoable = 0;

  constructor(course, feed) {
    this.#course = course;
    this.#feed = feed;
    feed.on("loaded", ({ undo }) => this.#showUndo(undo));
    byId("undo").onclick = () => this.#undo();
    addEventListener("keydown", (event) => {
      const wanted = event.key === "z" && (event.ctrlKey || event.metaKey) && !event.shiftKey;
      if (wanted && !event.target.closest("input, textarea, dialog")) this.#undo();
    });
  }

  /**
   * Resolves with whether it was done. `done` is what to say then, or a function from the outcome to that.
   * A failure is shown at `place`.
   */
  make(edit, done, place) {
    const send = () => this.#course.send("POST", `${this.#feed.path}/edits`, edit);
    return this.#inTurn(() => this.#attempt(send, done, place, !OF_TEXT_ALONE.includes(edit.type)));
  }

  importSubtitles(file, done, place) {
    const send = () => this.#course.send("PUT", `${this.#feed.path}/subtitles`, file);
    return this.#inTurn(() => this.#attempt(send, done, place, true));
  }

  reload() {
    return this.#inTurn(() => this.#feed.load());
  }

  #inTurn(action) {
    const result = this.#turn.then(action);
    this.#turn = result.catch(() => {}); // the caller gets the failure
    return result;
  }

  async #attempt(send, done, place, reload) {
    const outcome = await send().catch(({ message }) => showProblem(message, place));
    if (outcome) {
      showProblem("", place);
      this.#feed.amend(outcome.finals);
      this.#showUndo(outcome.undo);
      this.#offer(outcome.terms);
    }
    // A refusal may be because someone else changed the lecture.
    if (reload || !outcome) await this.#feed.load().catch(({ message }) => outcome && showProblem(message));
    if (outcome) setText(byId("done"), typeof done === "function" ? done(outcome) : done);
    return Boolean(outcome);
  }

  #undo() {
    const done = ({ changed }) => (changed ? `Undone in ${count(changed, "caption")}.` : "Undone.");
    if (this.#undoable) this.make({ type: "undo" }, done);
  }

  // Not `disabled`, which would drop a keyboard's focus.
  #showUndo(steps) {
    this.#undoable = steps;
    byId("undo").setAttribute("aria-disabled", !steps);
  }

  #offer(terms) {
    const add = (term) =>
      this.#course.send("POST", "/glossary/terms", { term }).then(
        () => {
          setText(byId("done"), `“${term}” is in the course's glossary.`);
          return true;
        },
        ({ message }) => showProblem(message),
      );
    if (terms.length) offerTerms(terms, add, byId("tray"));
    else byId("terms").hidden = true;
  }
}
