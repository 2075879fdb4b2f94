// Search of the lecture so far. It starts from the newest match: "what was that a minute ago?"

import { byId, element, onSubmit, setText } from "../shared/dom.js";
import { UNSPACED } from "../shared/language.js";
import { addPanel } from "./panels.js";

export class Search {
  #container;
  #follower;
  #at = Infinity; // where the match on show begins, in the whole text
  #marked = [];

  constructor(container, follower) {
    this.#container = container;
    this.#follower = follower;
    addPanel("search", { lasting: true, onOpen: () => byId("sought").select(), onClose: () => this.#end() });
    byId("sought").oninput = () => {
      this.#at = Infinity;
      this.#step(-1);
    };
    onSubmit(byId("search"), () => this.#step(-1));
    byId("later").onclick = () => this.#step(1);
  }

  #step(direction) {
    this.#unmark();
    const sought = fold(byId("sought").value.trim().replace(/\s+/g, " "));
    // One string, so that a phrase is found even where it runs from one caption into the next.
    const lines = [...this.#container.querySelectorAll(".caption[data-seq]:not([hidden])")];
    const text = fold(lines.map((line) => line.textContent).join(" "));
    const matches = sought ? [...text.matchAll(pattern(sought))] : [];
    const starts = matches.map(({ index }) => index);
    if (!starts.length) return setText(byId("matches"), sought ? "No matches" : "");
    this.#at =
      direction < 0
        ? (starts.findLast((start) => start < this.#at) ?? starts.at(-1))
        : (starts.find((start) => start > this.#at) ?? starts[0]);
    this.#mark(lines, this.#at, this.#at + matches[starts.indexOf(this.#at)][0].length);
    const found = element("span", { className: "unseen" }, `: ${this.#marked[0].textContent}`);
    byId("matches").replaceChildren(`${starts.indexOf(this.#at) + 1} of ${starts.length}`, found);
    this.#follower.reveal(this.#marked[0].querySelector("mark"));
  }

  #mark(lines, start, end) {
    let offset = 0;
    for (const line of lines) {
      const text = line.textContent;
      const [from, to] = [Math.max(start - offset, 0), Math.min(end - offset, text.length)];
      if (from < to) {
        line.replaceChildren(text.slice(0, from), element("mark", {}, text.slice(from, to)), text.slice(to));
        this.#marked.push(line);
      }
      offset += text.length + 1;
    }
  }

  #unmark() {
    for (const line of this.#marked.splice(0)) line.replaceChildren(line.textContent);
  }

  #end() {
    this.#unmark();
    this.#at = Infinity;
    setText(byId("matches"), "");
  }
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
