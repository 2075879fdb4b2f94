// A stored lecture, given out as a feed would give a live one, so that the same parts can show it.

import { dateAndTime } from "../shared/dom.js";
import { Emitter } from "../shared/emitter.js";
import { choiceAmong } from "../shared/language.js";
import { DENIED } from "../shared/link.js";
import { correctionOf, drawLine, standIn } from "../shared/line.js";
import { query } from "../shared/server.js";
import { lecturePath } from "./api.js";

const RETRY_MS = 3000;
const TRANSLATING = "This lecture is being translated. The rest shows in the original until then.";

/** Has the events of `Feed`, and "loaded", with the server's whole answer. */
export class StoredFeed extends Emitter {
  joined = false; // nothing here is news
  language;
  lecture;
  translation = null;
  #wanted = null;
  #timer;
  #course;
  #about;
  #lastSeq = -1;

  constructor(course, id) {
    super();
    this.#course = course;
    this.path = lecturePath(id);
  }

  async connect() {
    clearTimeout(this.#timer);
    try {
      await this.load();
    } catch ({ status, message }) {
      const code = status === 401 ? DENIED : 4400;
      if (status < 429) return this.emit("refused", { code, reason: message });
      this.emit("status", { state: "disconnected", reason: status ? message : "" });
      this.#connectSoon();
    }
  }

  translateInto(language) {
    this.#wanted = language;
    if (this.#about) this.connect();
  }

  /** Read the lecture, or read it again and give out what has changed. */
  async load() {
    this.#about ??= await this.#course.get("");
    const offered = this.#about.translations ?? [];
    this.translation = choiceAmong(offered, this.#wanted);
    this.emit("languages", { offered, chosen: this.translation });
    const stored = await this.#course.get(this.path, { language: this.translation });
    const { lecture, finals, translations = [], translating } = stored;
    this.lecture = lecture;
    this.language = this.#about.language ?? finals.find((final) => final.language)?.language ?? null;
    this.emit("language", this.language);
    this.emit("title", `${this.#about.title} · ${dateAndTime(lecture.started)}`);
    this.emit("lecture", lecture);
    const added = finals.filter(({ seq }) => seq > this.#lastSeq);
    this.amend(finals.filter(({ seq }) => seq <= this.#lastSeq));
    this.#lastSeq = added.at(-1)?.seq ?? this.#lastSeq;
    if (added.length) this.emit("earlier", added);
    for (const one of translations) if (one.language === this.translation) this.emit("translation", one);
    this.emit("status", { state: "stored", reason: translating ? TRANSLATING : "" });
    this.emit("loaded", stored);
    if (translating) this.#connectSoon();
  }

  amend(finals) {
    for (const final of finals) this.emit("correction", correctionOf(final));
  }

  #connectSoon() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.connect(), RETRY_MS);
  }
}

/** Once the lecture is there, show its beginning, or the caption that a search of the course led to. */
export function startReading(feed, captions, follower) {
  const start = () => {
    const found = query.has("seq") ? captions.line(Number(query.get("seq"))) : null;
    const shown = found?.textContent ? found : captions.all()[0];
    if (found) drawLine(found, 0, found.textContent.length);
    follower.reveal(() => shown && standIn(shown));
  };
  feed.addEventListener("loaded", start, { once: true });
}
