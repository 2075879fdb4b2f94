// The text on the page: finished captions, and after them the one being spoken.
//
// A caption that carries on a sentence runs on in the same passage, so that it reads as it was said.

import { element, setText } from "./dom.js";
import { Emitter } from "./emitter.js";
import { IDEOGRAPHIC, writing } from "./language.js";
import { correctLine, makeLine, sourceOf } from "./line.js";

const BATCH_PASSAGES = 50;
const PASSAGE_CHARACTERS = 600;
const LINES = ".caption[data-seq]:not([hidden])";

/** Events: "added" and "corrected", with the line; "change", whenever any text may have changed. */
export class Captions extends Emitter {
  #lines = new Map(); // by seq, for the current lecture
  #earlyCorrections = new Map(); // of captions that are still being fetched
  #lecture = {};
  #history = element("div");
  #stable = element("span");
  #tentative = element("span", { className: "tentative" });
  #partial = element("span", { className: "caption partial", hidden: true });
  #opening = passage(); // holds the partial when it begins a passage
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
    feed.on("partial", ({ stable, tentative }) => this.#showPartial(stable, tentative));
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

  /** The newest passages, with the words being spoken. */
  newest(count) {
    const passages = [...this.#history.children].slice(-count).flatMap((batch) => [...batch.children]);
    return [...passages, this.#opening].filter(({ hidden }) => !hidden).slice(-count);
  }

  clear() {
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
    const home = continues(this.#open, stable + tentative, this.#feed.language) ? this.#open : this.#opening;
    if (this.#partial.parentNode !== home) home.append(this.#partial);
    this.#opening.hidden = this.#partial.hidden || home !== this.#opening;
    this.#container.parentNode.classList.toggle(
      "begun",
      !this.#partial.hidden || this.#history.hasChildNodes(),
    );
    this.#follower.update();
    this.emit("change");
  }

  #append(final) {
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
    this.#follower.keepingPlace(() => this.#history.insertBefore(batches, next));
    if (!next) this.#open = this.#partial.hidden ? last : null; // words on show must not move
    this.#showPartial();
  }

  /** Put a final after the last of `batches`. Returns its passage, if more may be added to that. */
  #write(final, batches, open) {
    const line = makeLine(final, this.#lecture);
    const early = this.#earlyCorrections.get(final.seq);
    if (early?.revision > final.revision) correctLine(line, early);
    this.#lines.set(final.seq, line);
    const speech = final.kind !== "note" && final.kind !== "gap";
    // The lecturer may type in any language.
    const language = final.kind === "note" ? null : (final.language ?? this.#feed.language);
    const home =
      speech && continues(open, final.text, language)
        ? open
        : lastWithRoom(batches).appendChild(passage(line.dataset.time, language));
    home.append(line, IDEOGRAPHIC.test(final.text.slice(-1)) ? "" : " ");
    hideIfEmpty(home);
    this.emit("added", line);
    return speech && !home.hidden && home.textContent.length < PASSAGE_CHARACTERS ? home : null;
  }

  #correct(correction) {
    const line = this.#lines.get(correction.seq);
    const held = line ? sourceOf(line).final : this.#earlyCorrections.get(correction.seq);
    if (correction.revision <= (held?.revision ?? 0)) return;
    if (!line) return void this.#earlyCorrections.set(correction.seq, correction);
    this.#follower.keepingPlace(() => {
      correctLine(line, correction);
      hideIfEmpty(line.parentNode);
      if (this.#open?.hidden) this.#open = null;
      this.#showPartial();
    });
    this.emit("corrected", line);
  }

  // The last lecture stays for whoever is still reading it. Older ones go, or a wall display would fill up.
  #begin({ name }) {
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
