// Correcting a caption where it stands, and removing one or a whole passage.

import { showProblem, warnBeforeLeaving } from "../shared/dialogs.js";
import { byId, count, onSubmit, setText } from "../shared/dom.js";
import { sourceOf } from "../shared/line.js";
import { SpeakerField } from "./speakers.js";

const PROBLEM = "correction-problem";

export const seqOf = (line) => sourceOf(line).final.seq;

export class Corrector {
  #edits;
  #captions;
  #follower;
  #form = byId("correction");
  #field = byId("corrected");
  #speaker;
  #line = null;
  #seen; // the caption's text and revision, as the lecturer saw them
  #anchor = null; // the other end of the passage that is being selected
  #opener; // has the focus again afterwards
  #busy = false;

  constructor(edits, captions, follower) {
    this.#edits = edits;
    this.#captions = captions;
    this.#follower = follower;
    this.#speaker = new SpeakerField(captions);
    byId("captions").onclick = ({ target }) => {
      if (getSelection().isCollapsed) this.open(target.closest("[data-seq]"), byId("scroller"));
    };
    byId("correct").onclick = () => {
      const match = byId("captions").querySelector("mark");
      this.open(match?.closest("[data-seq]") ?? follower.topLine(), byId("correct"), match);
    };
    byId("earlier").onclick = () => this.#step(-1, byId("earlier"));
    byId("later").onclick = () => this.#step(1, byId("later"));
    byId("remove").onclick = () => this.#remove();
    byId("cancel-correction").onclick = () => this.#close();
    byId("select-passage").onclick = () => {
      this.#selectFrom(this.#line);
      byId("later").focus();
    };
    onSubmit(this.#form, () => this.#save());
    this.#form.onkeydown = (event) => {
      if (event.key === "Escape") this.#close();
      if (event.key !== "Enter" || event.target !== this.#field || event.isComposing) return;
      event.preventDefault();
      this.#save();
    };
    captions.on("corrected", () => this.#closeIfRemoved());
    warnBeforeLeaving(() => this.#edited());
  }

  /** Edit `line`, with the text of the node `part` selected. Returns false if another is still unsaved. */
  open(line, opener, part = null) {
    if (!line || this.#busy) return false;
    if (this.#edited()) {
      showProblem("Save or cancel this correction first.", PROBLEM);
      this.#field.focus();
      return false;
    }
    showProblem("", PROBLEM);
    this.#line?.classList.remove("chosen");
    this.#captions.applyCorrections();
    this.#speaker.open(line);
    this.#line = line;
    this.#opener = opener;
    this.#seen = { ...sourceOf(line).final };
    setText(byId("correcting"), `Correct the caption at ${line.dataset.time}`);
    Object.assign(this.#field, { value: this.#seen.text, lang: line.parentNode.lang });
    line.classList.add("chosen");
    line.after(this.#form);
    this.#form.hidden = false;
    this.#selectFrom(this.#anchor);
    this.#field.focus({ preventScroll: true });
    if (part) this.#field.setSelectionRange(...wordsOf(part, line));
    this.#follower.reveal(() => this.#form);
    this.#form.scrollIntoView({ block: "nearest", behavior: "instant" });
    return true;
  }

  #typed() {
    return this.#field.value.trim().replace(/\s+/g, " ");
  }

  #edited() {
    return Boolean(this.#line) && (this.#typed() !== this.#seen.text || Boolean(this.#speaker.edit()));
  }

  #step(direction, button) {
    const beyond = this.#captions.all().filter((line) => direction * (seqOf(line) - seqOf(this.#line)) > 0);
    if (this.open(beyond.at(direction > 0 ? 0 : -1), this.#opener)) button.focus({ preventScroll: true });
  }

  #ends() {
    const ends = [this.#line, this.#anchor ?? this.#line].map(seqOf);
    return { first: Math.min(...ends), last: Math.max(...ends) };
  }

  #selectFrom(anchor) {
    this.#anchor = anchor;
    const { first, last } = this.#ends();
    const passage = anchor
      ? this.#captions.all().filter((line) => first <= seqOf(line) && seqOf(line) <= last)
      : [];
    for (const line of byId("captions").querySelectorAll(".doomed")) line.classList.remove("doomed");
    for (const line of passage) line.classList.add("doomed");
    byId("select-passage").hidden = Boolean(anchor);
    setText(byId("remove"), anchor ? `Remove ${count(passage.length, "caption")}` : "Remove");
    setText(
      byId("passage-hint"),
      anchor ? "Click the passage's other end, or step to it. Then remove it." : "",
    );
  }

  #save() {
    const [text, { seq, revision }] = [this.#typed(), this.#seen];
    const edits = [
      text !== this.#seen.text && { type: "correct", seq, text, revision },
      this.#speaker.edit(),
    ];
    if (!text) showProblem("Type the right text. To take the caption out, choose Remove.", PROBLEM);
    else if (!this.#edited()) this.#close();
    else this.#make(edits.filter(Boolean), `Corrected at ${this.#line.dataset.time}.`);
  }

  #remove() {
    this.#make(
      [{ type: "remove", ...this.#ends() }],
      ({ changed }) => `Removed ${count(changed, "caption")}.`,
    );
  }

  async #make(edits, done) {
    if (this.#busy) return;
    this.#busy = true;
    let made = true;
    for (const edit of edits) made &&= await this.#edits.make(edit, done, PROBLEM);
    this.#busy = false;
    if (made) return this.#close();
    if (this.#closeIfRemoved()) return;
    const { final } = sourceOf(this.#line);
    const overtaken = ![this.#seen.text, this.#typed()].includes(final.text);
    this.#seen = { ...final };
    if (!overtaken) return;
    showProblem(`Someone else has changed this to “${final.text}”. Save again to replace that.`, PROBLEM);
  }

  #closeIfRemoved() {
    if (this.#busy || !this.#line?.hidden) return false;
    showProblem(`Someone else has removed the caption that you were correcting: “${this.#typed()}”`);
    this.#close();
    return true;
  }

  #close() {
    if (this.#busy) return;
    this.#selectFrom(null);
    this.#follower.release();
    this.#line.classList.remove("chosen");
    this.#line = null;
    this.#form.hidden = true;
    byId("desk").append(this.#form);
    this.#opener.focus({ preventScroll: true });
  }
}

/** How many of the line's characters come before `part`. */
export function offsetOf(part, line) {
  const before = new Range();
  before.setStart(line, 0);
  before.setEndBefore(part);
  return before.toString().length;
}

/** Where `part` lies in its line, less the punctuation around it, which typing over it should keep. */
function wordsOf(part, line) {
  const [, opening, words] = /^(\p{P}*)(.*?)\p{P}*$/su.exec(part.textContent);
  const start = offsetOf(part, line) + opening.length;
  return [start, start + words.length];
}
