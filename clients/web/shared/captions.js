// The text on the page: finished captions, and after them the one being spoken.
//
// A caption that carries on a sentence runs on in the same passage, so that it reads as it was said.

import { Corrections } from "./corrections.js";
import { element, setText } from "./dom.js";
import { Emitter } from "./emitter.js";
import { IDEOGRAPHIC, writing } from "./language.js";
import { correctedByPerson, correctLine, makeLine, sourceOf, standIn } from "./line.js";
import { makeLabel, speakerChange } from "./speakers.js";

const BATCH_PASSAGES = 50;
const PASSAGE_CHARACTERS = 600;
const PAUSE_MS = 2000; // by then the last words have been read
const LINES = ".caption[data-seq]:not([hidden])";

/**
 * Events: "change", whenever any text may have changed; and, with the line, "added", "corrected", and
 * "amended" for a correction that the reader should be told of.
 */
export class Captions extends Emitter {
  #lines = new Map(); // by seq, for the current lecture
  #earlyCorrections = new Map(); // of captions that are still being fetched
  #corrections = new Corrections({
    disturbs: (line) => this.#disturbs(line),
    apply: (revisions) => this.#revise(revisions),
  });
  #lecture = {};
  #lastSeq = 0;
  #spokenAt = -Infinity;
  #voice = {}; // the partial's `speaker` and `turn`
  #history = element("div");
  #stable = element("span");
  #tentative = element("span", { className: "tentative" });
  #partial = element("span", { className: "caption partial", hidden: true });
  #opening = passage(); // holds the partial when it begins a passage
  #partialLabel = null;
  #open = null; // the last passage, while more may be added to it
  #container;
  #follower;
  #feed;

  /** A final for which `omit` is true is left for the page to show elsewhere. */
  constructor(container, follower, feed, omit = () => false) {
    super();
    this.#container = container;
    this.#follower = follower;
    this.#feed = feed;
    // Hidden from screen readers and braille displays, which would read it again at every change.
    this.#partial.setAttribute("aria-hidden", "true");
    this.#partial.append(this.#stable, this.#tentative);
    container.append(this.#history, this.#opening);
    // Until the server has said whether these words are live.
    container.hidden = true;
    feed.on("status", () => {
      container.hidden = false;
      follower.update();
    });
    feed.on("language", (language) => {
      for (const node of [container, this.#opening]) Object.assign(node, writing(language));
    });
    feed.on("partial", ({ stable, tentative, speaker, turn }) => {
      this.#voice = { speaker, turn };
      if (stable || tentative) this.#spokenAt = performance.now();
      this.#showPartial(stable, tentative);
    });
    feed.on("final", (final) => omit(final) || this.#append(final));
    feed.on("earlier", (finals) => this.#insert(finals));
    feed.on("correction", (correction) => this.#correct(correction));
    feed.on("begin", (lecture) => this.#begin(lecture));
    feed.on("lecture", (lecture) => Object.assign(this.#lecture, lecture));
  }

  /** The lines on the page, oldest first, without the withdrawn ones. */
  all() {
    return [...this.#history.querySelectorAll(LINES)];
  }

  /** Those of the current lecture. */
  current() {
    return this.all().filter((line) => sourceOf(line).lecture === this.#lecture);
  }

  /** The current lecture's line with this number, if it is on the page. */
  line(seq) {
    return this.#lines.get(seq);
  }

  /** The newest passages, with the words being spoken. */
  newest(count) {
    const passages = [...this.#history.children].slice(-count).flatMap((batch) => [...batch.children]);
    return [...passages, this.#opening].filter(({ hidden }) => !hidden).slice(-count);
  }

  /**
   * Make a change that hides or shows `lines`. With `calmly`, the newest line stays where it is, instead of
   * rolling up as for new text.
   */
  rearrange(lines, change, { calmly = false } = {}) {
    const makeChange = () => {
      change();
      for (const line of lines) this.#label(line);
      for (const line of lines) hideIfEmpty(line.parentNode);
      if (this.#open?.hidden) this.#open = null;
      this.#showPartial();
    };
    if (calmly) this.#follower.keepingStill(() => this.#beingRead(), makeChange);
    else this.#follower.keepingPlace(makeChange);
  }

  /** Show any of a model's corrections that are waiting for a better moment. */
  applyCorrections() {
    this.#corrections.flush();
  }

  clear() {
    this.#corrections.flush();
    this.#lines.clear();
    this.#history.replaceChildren();
    this.#open = null;
    this.#showPartial();
    this.#follower.reflow();
  }

  #showPartial(stable = this.#stable.textContent, tentative = this.#tentative.textContent) {
    setText(this.#stable, stable);
    setText(this.#tentative, tentative);
    this.#partial.hidden = !stable && !tentative;
    const text = stable + tentative;
    const known = this.#voice.speaker || this.#voice.turn; // one microphone's voices are told only in finals
    const name = known
      ? speakerChange({ ...this.#voice, kind: "speech", text }, this.#before(this.#lastSeq + 1))
      : null;
    const home =
      name === null && continues(this.#open, text, this.#feed.language) ? this.#open : this.#opening;
    if (this.#partial.parentNode !== home) home.append(this.#partial);
    this.#partialLabel = relabelled(this.#partialLabel, name, this.#partial);
    this.#partialLabel?.setAttribute("aria-hidden", "true");
    this.#opening.hidden = this.#partial.hidden || home !== this.#opening;
    this.#container.parentNode.classList.toggle(
      "begun",
      !this.#partial.hidden || this.#history.hasChildNodes(),
    );
    this.#follower.update();
    this.emit("change");
  }

  #append(final) {
    if (this.#feed.joined) this.#spokenAt = performance.now();
    // A name that comes only with the final goes in above its words, without moving them down.
    const named =
      (final.speaker || final.turn) && !this.#partial.hidden && this.#container.parentNode.scrollTop;
    const words = () => (this.#partial.hidden ? this.#lines.get(final.seq) : this.#partial);
    if (named) this.#follower.keepingStill(words, () => this.#replacePartial(final));
    else this.#replacePartial(final);
  }

  #replacePartial(final) {
    this.#partial.remove();
    // After a hole, begin a batch, so that the missing captions can go in before it.
    if (!this.#lines.has(final.seq - 1)) {
      this.#history.append(batch());
      this.#open = null;
    }
    this.#open = this.#write(final, this.#history, this.#open);
    this.#showPartial("", "");
  }

  #insert(finals) {
    const batches = new DocumentFragment();
    const last = finals.reduce((open, final) => this.#write(final, batches, open), null);
    const later = [...this.#lines.keys()].filter((seq) => seq > finals.at(-1).seq);
    const next = this.#lines.get(Math.min(...later))?.closest(".batch") ?? null;
    this.#follower.keepingPlace(() => {
      this.#history.insertBefore(batches, next);
      this.#labelNext(finals.at(-1).seq);
    });
    if (!next) this.#open = this.#partial.hidden ? last : null; // words on show must not move
    this.#showPartial();
  }

  /** Put a final after the last of `batches`. Returns its passage, if more may be added to that. */
  #write(final, batches, open) {
    const line = makeLine(final, this.#lecture);
    const early = this.#earlyCorrections.get(final.seq);
    if (early?.revision > final.revision) correctLine(line, early);
    this.#lines.set(final.seq, line);
    this.#lastSeq = final.seq > this.#lastSeq || batches === this.#history ? final.seq : this.#lastSeq;
    const speech = !["note", "gap", "sound"].includes(final.kind);
    const sameVoice = speakerChange(final, this.#before(final.seq)) === null;
    // The lecturer may type in any language.
    const language = final.kind === "note" ? null : (final.language ?? this.#feed.language);
    const home =
      speech && sameVoice && continues(open, final.text, language)
        ? open
        : lastWithRoom(batches).appendChild(passage(line.dataset.time, language));
    home.append(line, IDEOGRAPHIC.test(final.text.slice(-1)) ? "" : " ");
    this.#label(line);
    hideIfEmpty(home);
    this.emit("added", line);
    return speech && !home.hidden && home.textContent.length < PASSAGE_CHARACTERS ? home : null;
  }

  #correct(correction) {
    const line = this.#lines.get(correction.seq);
    if (line) return this.#corrections.add(line, correction);
    const held = this.#earlyCorrections.get(correction.seq);
    if (correction.revision <= (held?.revision ?? 0)) return;
    this.#earlyCorrections.set(correction.seq, {
      ...correction,
      speaker: correction.speaker ?? held?.speaker,
    });
  }

  #revise(revisions) {
    const byPerson = ({ line, correction }) =>
      correctedByPerson(correction) && correction.text !== sourceOf(line).final.text;
    const amended = revisions.filter((revision) => byPerson(revision) || revision.changes.length);
    const lines = revisions.map(({ line }) => line);
    const change = () => {
      for (const { line, correction, changes } of revisions) correctLine(line, correction, changes);
      for (const { correction } of revisions) this.#labelNext(correction.seq);
    };
    this.rearrange(lines, change, { calmly: !revisions.some(byPerson) });
    for (const line of lines) this.emit("corrected", line);
    for (const { line } of amended) this.emit("amended", line);
  }

  /** What a reader who is following has their eyes on: the newest translation, or else the newest words. */
  #beingRead() {
    const shown = this.newest(4).flatMap((passage) => [
      ...passage.querySelectorAll(".caption:not([hidden])"),
    ]);
    return shown.findLast((line) => sourceOf(line)?.covers) ?? shown.at(-1);
  }

  // Scrolling can make up for a change above the words being read, but not for one before them in their row.
  #disturbs(line) {
    if (!this.#follower.following || performance.now() - this.#spokenAt > PAUSE_MS) return false;
    const read = this.#beingRead();
    return !line.hidden && line !== read && line.parentNode === read?.parentNode;
  }

  /** The finals before `seq`, newest first, as far back as the page has them all. */
  *#before(seq) {
    while (this.#lines.has(--seq)) yield sourceOf(this.#lines.get(seq)).final;
  }

  #label(line) {
    const source = sourceOf(line);
    const current = source.lecture === this.#lecture;
    const name = current
      ? speakerChange(source.final, this.#before(source.final.seq))
      : (source.label?.dataset.name ?? null);
    source.label = relabelled(source.label, name, standIn(line));
  }

  /** Whether a line needs its speaker's name depends on the speech before it. */
  #labelNext(seq) {
    while (this.#lines.has(++seq)) {
      const { kind, text } = sourceOf(this.#lines.get(seq)).final;
      if (kind === "speech" && text) return this.#label(this.#lines.get(seq));
    }
  }

  // The last lecture stays for whoever is still reading it. Older ones go, or a wall display would fill up.
  #begin({ name }) {
    this.#corrections.flush();
    const parts = [...this.#history.children];
    const opening = parts.findLastIndex((part) => part.matches(".divider"));
    const stale = this.#lines.size ? parts.slice(0, Math.max(opening, 0)) : parts.slice(Math.max(opening, 0));
    this.#follower.keepingPlace(() => {
      for (const part of parts) part.classList.add("past");
      for (const part of stale) part.remove();
      if (this.#history.firstChild) {
        this.#history.append(element("h2", { className: "divider", dir: "auto" }, name || "New lecture"));
      }
    });
    this.#lecture = {};
    this.#lastSeq = 0;
    this.#lines.clear();
    this.#earlyCorrections.clear();
    this.#open = null;
    this.#showPartial("", "");
    this.#follower.reflow();
  }
}

// Judged by the first letter alone, which is known as soon as one word is stable: so no stable word moves.
// A script with no capitals goes by the stop before it.
function continues(open, text, language) {
  if (open?.lang !== writing(language).lang) return false;
  if (!/^\p{Lo}/u.test(text)) return /^\p{Ll}/u.test(text);
  const before = [...open.querySelectorAll(LINES)].at(-1);
  return !/\p{Sentence_Terminal}\p{P}*$/u.test(before.textContent);
}

/** Put the label for `name` before `words`, reusing `label` if it will do. With a null name there is none. */
function relabelled(label, name, words) {
  const wanted = name === null ? null : label?.dataset.name === name ? label : makeLabel(name);
  if (wanted !== label) label?.remove();
  if (wanted && wanted.nextSibling !== words) words.before(wanted);
  return wanted;
}

function batch() {
  return element("div", { className: "batch" });
}

function lastWithRoom(batches) {
  const last = batches.lastChild;
  return last?.matches(".batch") && last.childElementCount < BATCH_PASSAGES
    ? last
    : batches.appendChild(batch());
}

function passage(time = "", language = null) {
  return element("p", { className: "passage", ...writing(language), hidden: true, "data-time": time });
}

function hideIfEmpty(passage) {
  passage.hidden = !passage.querySelector(LINES);
}
