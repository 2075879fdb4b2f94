// Correcting or withdrawing a caption.

import { byId, onSubmit, setText } from "../shared/dom.js";
import { sourceOf } from "../shared/line.js";
import { showProblem, warnBeforeLeaving } from "../shared/dialogs.js";
import { correctedTerms, offerTerms } from "./terms.js";

const PROBLEM = "correction-problem";

export class Corrector {
  #control;
  #captions;
  #follower;
  #line = null;
  #seen; // the caption's text and revision, as the lecturer saw them

  constructor(control, captions, follower) {
    this.#control = control;
    this.#captions = captions;
    this.#follower = follower;
    byId("captions").onclick = ({ target }) => {
      if (getSelection().isCollapsed) this.#open(captions.current().find((line) => line.contains(target)));
    };
    byId("correct-last").onclick = () => this.#open(captions.current().at(-1));
    byId("earlier").onclick = () => this.#step(-1);
    byId("later").onclick = () => this.#step(1);
    byId("withdraw").onclick = () => this.#save("");
    byId("cancel-correction").onclick = () => this.#close();
    onSubmit(byId("correction"), () => {
      if (this.#typed()) this.#save(this.#typed());
      else showProblem("Type the right text. To remove the caption, choose Withdraw.", PROBLEM);
    });
    byId("correction").onkeydown = (event) => {
      if (event.key === "Escape") this.#close();
      if (event.key !== "Enter" || event.target !== byId("corrected") || event.isComposing) return;
      event.preventDefault();
      byId("correction").requestSubmit();
    };
    warnBeforeLeaving(() => this.#edited());
    // The daemon forgets what a console had open when its connection is lost.
    let connected = false;
    control.on("down", () => (connected = false));
    control.on("console", () => {
      if (!connected && this.#line) this.#reportEditing();
      connected = true;
    });
  }

  /** A second pass leaves the open caption alone. */
  #reportEditing() {
    this.#control.request("editing", { seq: this.#line && this.#seen.seq });
  }

  #typed() {
    return byId("corrected").value.trim().replace(/\s+/g, " ");
  }

  #edited() {
    return Boolean(this.#line) && this.#typed() !== this.#seen.text;
  }

  #open(line) {
    if (!line) return;
    showForm(true);
    this.#choose(line);
    byId("corrected").focus({ preventScroll: true });
    byId("correction").scrollIntoView({ block: "end" });
  }

  #step(direction) {
    const distance = (line) => direction * (line.dataset.seq - this.#line.dataset.seq);
    const beyond = this.#captions.current().filter((line) => distance(line) > 0);
    this.#choose(beyond.at(direction > 0 ? 0 : -1) ?? this.#line);
  }

  #choose(line) {
    if (line === this.#line) return;
    if (this.#edited()) return showProblem("Save or cancel this correction first.", PROBLEM);
    showProblem("", PROBLEM);
    this.#line?.classList.remove("chosen");
    this.#captions.applyCorrections();
    this.#line = line;
    this.#seen = { ...sourceOf(line).final };
    this.#reportEditing();
    line.classList.add("chosen");
    setText(byId("correcting"), `Correct the caption at ${line.dataset.time}`);
    byId("corrected").value = this.#seen.text;
    this.#follower.reveal(() => line);
  }

  async #save(text) {
    if (this.#control.awaits("correct")) return;
    const [line, { seq, revision, text: before }] = [this.#line, this.#seen];
    const done =
      text === before || (await this.#control.command("correct", { seq, text, revision }, PROBLEM));
    if (line !== this.#line) return;
    // If someone else changed it first, the refusal has quoted their text, so saving again may replace it.
    if (!done) return void (this.#seen = { ...sourceOf(line).final });
    this.#close();
    const add = (term) => this.#control.command("add-term", { term }, "note-problem");
    offerTerms(correctedTerms(before, text), add, byId("notes"));
  }

  #close() {
    this.#line.classList.remove("chosen");
    this.#line = null;
    this.#reportEditing();
    showForm(false);
    byId("correct-last").focus();
    this.#follower.toLive();
  }
}

function showForm(shown) {
  byId("correction").hidden = !shown;
  byId("notes").hidden = shown;
  byId("scroller").parentNode.classList.toggle("correcting", shown);
}
