// The text on the page: finished captions, and after them the one being spoken.
//
// A caption that carries on a sentence runs on in the same passage, so that it reads as it was said.

import { clock, element, setText } from "./dom.js";
import { IDEOGRAPHIC, writing } from "./language.js";

const BATCH_PASSAGES = 50;
const PASSAGE_CHARACTERS = 600;

export class Captions {
  /** Called with the line after a correction has changed it. */
  onCorrected = () => {};
  #lines = new Map(); // by seq, for the current lecture
  #history = element("div");
  #stable = element("span");
  #tentative = element("span", { className: "tentative" });
  #partial = element("span", { className: "caption partial", hidden: true });
  #opening = passage(); // holds the partial when it begins a passage
  #open = null; // the last passage, while more may be added to it
  #language = null;
  #container;
  #follower;

  constructor(container, follower, feed) {
    this.#container = container;
    this.#follower = follower;
    // Hidden from screen readers and braille displays, which would read it again at every change.
    this.#partial.setAttribute("aria-hidden", "true");
    this.#partial.append(this.#stable, this.#tentative);
    container.append(this.#history, this.#opening);
    // Until the past has all arrived, or a latecomer would watch the whole lecture race by.
    container.hidden = true;
    feed.on("status", () => {
      container.hidden = false;
      follower.update();
    });
    feed.on("language", (language) => {
      this.#language = language;
      for (const node of [container, this.#opening]) Object.assign(node, writing(language));
    });
    feed.on("partial", ({ stable, tentative }) => this.#showPartial(stable, tentative));
    feed.on("final", (final) => this.#add(final));
    feed.on("correction", (correction) => this.#correct(correction));
    feed.on("begin", (lecture) => this.#begin(lecture));
  }

  /** The lines of the current lecture, oldest first, without the withdrawn ones. */
  current() {
    return [...this.#lines.values()].filter((line) => !line.hidden);
  }

  clear() {
    this.#lines.clear();
    this.#history.replaceChildren();
    this.#open = null;
    this.#showPartial(this.#stable.textContent, this.#tentative.textContent);
    this.#follower.reflow();
  }

  #showPartial(stable, tentative) {
    setText(this.#stable, stable);
    setText(this.#tentative, tentative);
    this.#partial.hidden = !stable && !tentative;
    const home = this.#continued(stable + tentative, this.#language) ?? this.#opening;
    if (this.#partial.parentNode !== home) home.append(this.#partial);
    this.#opening.hidden = this.#partial.hidden || home !== this.#opening;
    this.#container.parentNode.classList.toggle(
      "begun",
      !this.#partial.hidden || this.#history.hasChildNodes(),
    );
    this.#follower.update();
  }

  #add({ seq, text, start, kind, revision, language }) {
    language ??= this.#language;
    this.#partial.remove();
    const line = element("span", { className: "caption", hidden: !text }, text);
    Object.assign(line.dataset, { seq, kind, time: clock(start) }, revision ? { revision } : {});
    this.#lines.set(seq, line);
    const speech = kind !== "note" && kind !== "gap";
    const home =
      (speech && this.#continued(text, language)) ||
      this.#batch().appendChild(passage(line.dataset.time, kind === "note" ? null : language));
    home.append(line, IDEOGRAPHIC.test(text.slice(-1)) ? "" : " ");
    hideIfEmpty(home);
    this.#open = speech && !home.hidden && home.textContent.length < PASSAGE_CHARACTERS ? home : null;
    this.#showPartial("", "");
  }

  // Judged by the first letter alone, which is known as soon as one word is stable: so no stable word moves.
  // A script with no capitals goes by the stop before it.
  #continued(text, language) {
    if (this.#open?.lang !== (language ?? "")) return null;
    if (!/^\p{Lo}/u.test(text)) return /^\p{Ll}/u.test(text) ? this.#open : null;
    const before = [...this.#open.querySelectorAll("[data-seq]")].at(-1);
    return /\p{Sentence_Terminal}\p{P}*$/u.test(before.textContent) ? null : this.#open;
  }

  #batch() {
    const last = this.#history.lastChild;
    if (last?.matches(".batch") && last.childElementCount < BATCH_PASSAGES) return last;
    return this.#history.appendChild(element("div", { className: "batch" }));
  }

  #correct({ seq, text, revision }) {
    const line = this.#lines.get(seq);
    if (!line || revision <= Number(line.dataset.revision ?? 0)) return;
    this.#follower.keepingPlace(() => {
      Object.assign(line, { textContent: text, hidden: !text });
      line.dataset.revision = revision;
      hideIfEmpty(line.parentNode);
      if (this.#open?.hidden) this.#open = null;
      this.#showPartial(this.#stable.textContent, this.#tentative.textContent);
    });
    this.onCorrected(line);
  }

  // The last lecture stays for whoever is still reading it. Older ones go, or a wall display would fill up.
  #begin({ name }) {
    const parts = [...this.#history.children];
    const opening = parts.findLastIndex((part) => part.matches(".divider"));
    const stale = this.#lines.size ? parts.slice(0, Math.max(opening, 0)) : parts.slice(Math.max(opening, 0));
    this.#follower.keepingPlace(() => {
      for (const part of stale) part.remove();
      if (this.#history.firstChild) {
        this.#history.append(element("h2", { className: "divider", dir: "auto" }, name || "New lecture"));
      }
    });
    this.#lines.clear();
    this.#open = null;
    this.#showPartial("", "");
    this.#follower.reflow();
  }
}

function passage(time = "", language = null) {
  return element("p", { className: "passage", ...writing(language), hidden: true, "data-time": time });
}

function hideIfEmpty(passage) {
  passage.hidden = !passage.querySelector("[data-seq]:not([hidden])");
}
