// Search of the lecture so far. It starts from the newest match: "what was that a minute ago?"

import { byId, element, onSubmit, setText } from "../shared/dom.js";
import { UNSPACED } from "../shared/language.js";
import { drawLine, highlight, joinLines } from "../shared/line.js";
import { preference } from "../shared/preferences.js";
import { addPanel } from "./panels.js";

const AGAIN_MS = 250;

export class Search {
  #follower;
  #shown = null; // the match on show: the line in which it begins, and where
  #marked = [];
  #timer = null;

  /** A `direction` of 1 starts from the oldest match instead, as suits a past lecture. */
  constructor(captions, follower, direction = -1) {
    this.#follower = follower;
    addPanel("search", { lasting: true, onOpen: () => byId("sought").select(), onClose: () => this.#end() });
    byId("sought").oninput = () => {
      this.#shown = null;
      this.#step(direction);
    };
    onSubmit(byId("search"), () => this.#step(direction));
    byId("earlier").onclick = () => this.#step(-1);
    byId("later").onclick = () => this.#step(1);
    for (const change of ["added", "corrected"]) captions.on(change, () => this.#searchAgainSoon());
  }

  #searchAgainSoon() {
    if (byId("search").hidden || this.#timer) return;
    this.#timer = setTimeout(() => {
      this.#timer = null;
      if (!byId("search").hidden) this.#step(0);
    }, AGAIN_MS);
  }

  /** Go to the match before (-1) or after (1) the one on show, or only count them again (0). */
  #step(direction) {
    this.#unmark();
    const sought = fold(byId("sought").value.trim().replace(/\s+/g, " "));
    const { text, starts } = joinLines(searchable());
    const matches = sought ? [...fold(text).matchAll(pattern(sought))] : [];
    const before = this.#shown;
    this.#shown = null;
    if (!matches.length) return this.#say(sought ? "No matches" : "");
    const at = starts.has(before?.line) ? starts.get(before.line) + before.offset : Infinity;
    const match =
      direction > 0
        ? (matches.find(({ index }) => index > at) ?? matches[0])
        : (matches.findLast(({ index }) => index < at + direction + 1) ?? matches.at(-1));
    this.#marked = highlight(starts, match.index, match.index + match[0].length);
    const [line] = this.#marked;
    this.#shown = { line, offset: match.index - starts.get(line) };
    this.#say(`${matches.indexOf(match) + 1} of ${matches.length}`, `: ${inContext(line)}`);
    if (direction || !before) this.#follower.reveal(() => this.#marked[0]?.querySelector("mark"));
  }

  #say(count, found = "") {
    if (byId("matches").textContent === count + found) return;
    byId("matches").replaceChildren(count, found && element("span", { className: "unseen" }, found));
  }

  #unmark() {
    for (const line of this.#marked.splice(0)) drawLine(line);
  }

  #end() {
    this.#unmark();
    this.#shown = null;
    setText(byId("matches"), "");
    if (!this.#follower.following) this.#follower.release();
  }
}

/** The captions, the speakers' names and any originals under translations, in the order in which they show. */
function searchable() {
  const originals = preference("original") === "true" ? ", .original" : "";
  return byId("captions").querySelectorAll(
    `[data-seq]:not([hidden]), .speaker:not([aria-hidden]) bdi${originals}`,
  );
}

/** A name alone would not tell a screen reader which of that speaker's turns this is. */
function inContext(found) {
  const label = found.closest(".speaker");
  return label ? label.textContent + label.nextSibling.textContent : found.textContent;
}

/** Drop case, accents and full width, one character for one, so that offsets still fit the original. */
function fold(text) {
  const bare = text
    .replace(/[\u00c0-\u04ff\u1e00-\u1fff]/g, (letter) => letter.normalize("NFD")[0])
    .replace(/[\uff01-\uff5e]/g, (letter) => letter.normalize("NFKC"));
  return bare.replaceAll("’", "'").toLowerCase();
}

/** Beside a script that has no spaces between words, a space means nothing, typed or in the text. */
function pattern(sought) {
  const parts = [...sought.matchAll(/(\S)( ?)(?=(\S?))/gu)].map(([, letter, space, next]) => {
    const loose = next && UNSPACED.test(letter + next);
    return `\\u{${letter.codePointAt(0).toString(16)}}${loose ? " ?" : space}`;
  });
  return new RegExp(parts.join(""), "gu");
}
