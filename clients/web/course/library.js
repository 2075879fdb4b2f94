// A course's lectures: the list, a search of them all, and the whole course as one file.

import { clock, count, dateAndTime, element, keyedList, onSubmit, setText } from "../shared/dom.js";
import { describeLecture, nameOf } from "../shared/lectures.js";

const TYPING_MS = 300;
const MOST_HITS = 50; // as the server limits them
const FORMATS = { docx: "Word", html: "Web page", txt: "Text" };

export class Library {
  #course;
  #linkTo;
  #language;
  #sought = element("input", {
    type: "search",
    placeholder: "Search all lectures",
    "aria-label": "Search all lectures",
    maxLength: 200,
    autocomplete: "off",
    dir: "auto",
  });
  #state = element("p", { className: "hint", role: "status" });
  #problem = element("p", { className: "problem", role: "alert" });
  #progress = element("p", { className: "hint", role: "status" });
  #lectures = element("ul", { className: "lectures", "aria-label": "Lectures" });
  #hits = element("ul", { className: "lectures", "aria-label": "Matches", hidden: true });
  #downloads;
  #showLectures;
  #turn = 0;

  /**
   * `linkTo(fields, summary)` gives the address of a `lecture`, perhaps at one `seq`. `language()` gives the
   * translation to download, if any.
   */
  constructor(course, linkTo, language = () => null) {
    this.#language = language;
    this.#course = course;
    this.#linkTo = linkTo;
    this.#showLectures = keyedList(
      this.#lectures,
      ({ id }) => id,
      () => lectureItem(linkTo),
    );
    const form = element("form", { role: "search", "aria-label": "All lectures" }, this.#sought);
    let timer;
    const searchIn = (delayMs) => {
      clearTimeout(timer);
      timer = setTimeout(() => this.refresh(), delayMs);
    };
    this.#sought.oninput = () => searchIn(TYPING_MS);
    onSubmit(form, () => searchIn(0));
    this.#downloads = element(
      "div",
      {
        className: "stack whole-course",
        role: "group",
        "aria-label": "Download the whole course",
        hidden: true,
      },
      element("h3", {}, "Download the whole course"),
      downloadButtons(FORMATS, (format) => this.#download(format)),
    );
    const parts = [
      form,
      this.#state,
      this.#lectures,
      this.#hits,
      this.#downloads,
      this.#progress,
      this.#problem,
    ];
    // A panel gives this the focus. In the search field, it would bring up a phone's keyboard.
    const heading = element("h2", { tabIndex: -1 }, "Lectures");
    this.node = element("div", { className: "library stack" }, heading, ...parts);
  }

  get searching() {
    return Boolean(this.#sought.value.trim());
  }

  /** Show the lectures or, if anything is typed, its matches. An answer that was overtaken is dropped. */
  async refresh() {
    const [turn, q] = [++this.#turn, this.#sought.value.trim()];
    try {
      const found = await (q ? this.#course.get("/search", { q }) : this.#course.get("/lectures"));
      if (turn !== this.#turn) return;
      if (q) this.#showHits(found);
      else this.#list(found);
      this.#lectures.hidden = Boolean(q);
      this.#hits.hidden = !q;
    } catch ({ message }) {
      if (turn === this.#turn) setText(this.#state, message);
    }
  }

  #list(lectures) {
    this.#showLectures(lectures);
    this.#downloads.hidden = !lectures.some(({ captions }) => captions);
    setText(this.#state, lectures.length ? "" : "There are no lectures to read yet.");
  }

  #showHits(hits) {
    const items = hits.map((hit) => {
      const link = element(
        "a",
        { href: this.#linkTo({ lecture: hit.lecture, seq: hit.seq }) },
        element(
          "span",
          { className: "found", dir: "auto" },
          hit.speaker ? `${hit.speaker}: ${hit.text}` : hit.text,
        ),
        element(
          "span",
          { className: "hint" },
          `${nameOf(hit)} · ${dateAndTime(hit.started)} · at ${clock(hit.start)}`,
        ),
      );
      return element("li", {}, link);
    });
    this.#hits.replaceChildren(...items);
    const many = `The first ${MOST_HITS} results. Add a word to narrow them.`;
    setText(this.#state, hits.length < MOST_HITS ? count(hits.length, "result") : many);
  }

  #download(format) {
    setText(this.#problem, "");
    this.#course
      .download(null, format, this.#language(), (progress) => setText(this.#progress, progress))
      .catch(({ message }) => setText(this.#problem, message));
  }
}

/** A row with a button for each of `formats`, which maps an extension to its name. */
export function downloadButtons(formats, save) {
  const buttons = Object.entries(formats).map(([format, name]) =>
    element(
      "button",
      { onclick: () => save(format) },
      name,
      element("span", { className: "hint" }, ` .${format}`),
    ),
  );
  return element("div", { className: "row" }, ...buttons);
}

function lectureItem(linkTo) {
  const [name, facts] = [element("strong", { dir: "auto" }), element("span", { className: "hint" })];
  const badge = element("span", { className: "state" });
  const link = element("a", {}, name, facts, badge);
  return {
    node: element("li", {}, link),
    show(lecture) {
      link.href = linkTo({ lecture: lecture.id }, lecture);
      setText(name, nameOf(lecture));
      setText(facts, describeLecture(lecture));
      setText(badge, lecture.held ? "Held back" : "In progress");
      badge.dataset.tone = lecture.held ? "wary" : "good";
      badge.hidden = lecture.ended && !lecture.held;
    },
  };
}
