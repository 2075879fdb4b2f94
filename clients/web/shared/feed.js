// One room's captions: each final once and in order, across lost connections and restarts.

import { Emitter } from "./emitter.js";
import { Link } from "./link.js";
import { roomUrl } from "./server.js";

/**
 * Events, with their `detail`:
 *   title       the room's title, or "" if it has only its name
 *   language    the code of the room's language, or null until it has been detected
 *   lecture     the current lecture, whenever it begins, is renamed or ends
 *   begin       a new lecture follows the one that was being read
 *   final       a caption
 *   correction  {seq, text, revision}; may repeat
 *   partial     {stable, tentative}
 *   status      {state, reason}; besides the protocol's states, "disconnected" and "lecture-ended"
 *   refused     {code, reason}; the feed has stopped
 */
export class Feed extends Emitter {
  /** False until what was said before the reader came has all arrived. */
  joined = false;
  language;
  #room;
  #link;
  #after;
  #lecture;
  #replayEnds = 0;
  #status = null;
  #starts = new Map(); // of the current lecture's finals, by seq

  /** With `whole`, begin at the start of the lecture; without, at the last few captions. */
  constructor(room, { whole = true } = {}) {
    super();
    this.#room = room;
    this.#after = whole ? 0 : null;
  }

  connect({ code, token }) {
    this.#link?.close();
    this.#link = new Link({
      url: () => roomUrl(this.#room, "/captions", { after: this.#after, lecture: this.#lecture?.id, code }),
      token,
      onMessage: (message) => this.#receive(message),
      onDown: (reason) => this.#report({ state: "disconnected", reason }),
      onRefused: (code, reason) => this.emit("refused", { code, reason }),
    });
  }

  #receive(message) {
    switch (message.type) {
      case "hello":
        return this.#greet(message);
      case "lecture":
        return this.#enter(message);
      case "final":
        return this.#accept(message);
      case "correction":
        return this.emit("correction", message);
      case "partial":
        return this.emit("partial", split(message));
      case "status":
        this.#after ??= this.#replayEnds;
        this.joined ||= Boolean(this.#lecture); // a relay may not have the lecture yet
        return this.#report(message);
    }
  }

  #greet({ title, language, lecture, last_seq: lastSeq }) {
    this.#replayEnds = lastSeq;
    this.emit("title", title === this.#room ? "" : title);
    this.#speak(language ?? null);
    this.emit("partial", { stable: "", tentative: "" });
    if (!lecture) return;
    this.#enter(lecture);
    if (lastSeq < this.#after) this.#after = lastSeq;
  }

  // A server with fewer finals than were read will send those numbers again. From a relay that was
  // behind they are the same finals; from a daemon that lost them in a power cut they are new ones.
  #accept(final) {
    if (final.seq <= this.#after) return;
    this.#after = final.seq;
    if (this.#starts.get(final.seq) === final.start) return this.emit("correction", final);
    this.#starts.set(final.seq, final.start);
    if (final.seq > this.#replayEnds && final.kind === "speech" && final.language) this.#speak(final.language);
    this.emit("final", final);
  }

  #speak(language) {
    if (language === this.language) return;
    this.language = language;
    this.emit("language", language);
  }

  #enter(lecture) {
    if (this.#lecture && this.#lecture.id !== lecture.id) {
      this.#after = 0;
      this.#starts.clear();
      this.emit("begin", lecture);
    }
    this.#lecture = lecture;
    this.emit("lecture", lecture);
    if (this.#status?.state === "paused") this.#report(this.#status);
  }

  #report(status) {
    this.#status = status;
    const ended = status.state === "paused" && this.#lecture?.ended;
    this.emit("status", ended ? { state: "lecture-ended", reason: "" } : status);
  }
}

function split({ text, stable }) {
  const characters = [...text]; // the server counts code points, not UTF-16 units
  return { stable: characters.slice(0, stable).join(""), tentative: characters.slice(stable).join("") };
}
