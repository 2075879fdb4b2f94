// A room's or a course's captions: each final once, across lost connections and restarts, and live text first.

import { Emitter } from "./emitter.js";
import { History } from "./history.js";
import { Link } from "./link.js";
import { get } from "./server.js";

// A longer replay would hold up the live text, so all but its end is fetched afterwards.
const LONGEST_REPLAY = 100;
const RECENT = 5;

/**
 * Events, with their `detail`:
 *   hello       as the server sends it, on every connection
 *   title       the room's title, or "" if it has only its name
 *   language    the code of the room's language, or null until it has been detected
 *   lecture     the current lecture, whenever it begins, is renamed or ends
 *   begin       a new lecture follows the one that was being read
 *   final       a caption, later than all before it
 *   earlier     a run of captions that were passed over, oldest first
 *   correction  {seq, text, revision}; may repeat, and may come before its caption
 *   partial     {stable, tentative}
 *   status      {state, reason}; besides the protocol's states, "disconnected", "lecture-ended" and, on a
 *               course's feed, "between-classes"
 *   refused     {code, reason}; the feed has stopped
 */
export class Feed extends Emitter {
  /** False until the last words from before the reader came have arrived. */
  joined = false;
  language;
  lecture;
  #url;
  #inRoom = true;
  #credentials;
  #history;
  #link;
  #after = null;
  #cursor = "0";
  #replayEnds = 0;
  #status = null;
  #starts = new Map(); // of the current lecture's finals, by seq

  /**
   * `url(path, fields)` gives the routes of the room or the course.
   * With `whole`, give the lecture from its start; without, from the last few captions.
   */
  constructor(url, { whole = true } = {}) {
    super();
    this.#url = url;
    if (!whole) return;
    this.#history = new History(
      async (before, signal) => {
        const { code, token } = this.#credentials;
        return (await get(url("/finals", { before, code, lecture: this.lecture?.id }), token, signal)).json();
      },
      (finals) => {
        for (const { seq, start } of finals) this.#starts.set(seq, start);
        this.emit("earlier", finals);
      },
    );
  }

  /** `credentials` has a `code` or a `token`. */
  connect(credentials) {
    this.#credentials = credentials;
    const { code, token } = credentials;
    const position = () => ({ after: this.#after, lecture: this.lecture?.id, cursor: this.#cursor });
    this.#link?.close();
    this.#link = new Link({
      url: () => this.#url("/captions", { ...position(), code }),
      token,
      onMessage: (message) => this.#receive(message),
      onDown: (reason) => this.#report({ state: "disconnected", reason }),
      onRefused: (code, reason) => this.emit("refused", { code, reason }),
    });
  }

  /** Returns false if there is no connection. */
  send(message) {
    return this.#link.send(JSON.stringify(message));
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
      case "cursor":
        return (this.#cursor = message.value);
      case "partial":
        return this.emit("partial", split(message));
      case "status":
        // A relay may not have the lecture yet.
        if (this.lecture && this.#after === null) this.#skipTo(this.#replayEnds);
        this.joined ||= Boolean(this.lecture);
        this.#report(message);
        return this.#history?.fill();
    }
  }

  #greet(hello) {
    const { room, title, language, lecture, last_seq: lastSeq } = hello;
    this.#inRoom = Boolean(room);
    this.#status = null; // another follows
    this.#replayEnds = lastSeq;
    this.emit("hello", hello);
    this.emit("title", title === room ? "" : title);
    this.#speak(language ?? null);
    this.emit("partial", { stable: "", tentative: "" });
    if (!lecture) return;
    this.#enter(lecture);
    if (this.#after === null) return;
    this.#after = Math.min(this.#after, lastSeq);
    if (lastSeq - this.#after > LONGEST_REPLAY) {
      this.#skipTo(lastSeq - RECENT);
      this.connect(this.#credentials);
    }
  }

  // A server with fewer finals than were read will send those numbers again. From a relay that was
  // behind they are the same finals; from a daemon that lost them in a power cut they are new ones.
  #accept(final) {
    if (this.#after === null) this.#skipTo(final.seq - 1);
    if (final.seq <= this.#after) return;
    this.#after = final.seq;
    if (this.#starts.get(final.seq) === final.start) return this.emit("correction", final);
    this.#starts.set(final.seq, final.start);
    const justSaid = final.seq > this.#replayEnds && final.kind === "speech";
    if (justSaid && final.language) this.#speak(final.language);
    this.emit("final", final);
  }

  #skipTo(seq) {
    this.#history?.miss(this.#after ?? (this.lecture?.first_seq ?? 1) - 1, seq + 1);
    this.#after = seq;
  }

  #speak(language) {
    if (language === this.language) return;
    this.language = language;
    this.emit("language", language);
  }

  #enter(lecture) {
    const before = this.lecture;
    this.lecture = lecture;
    if (before?.id !== lecture.id) this.#history?.begin(lecture.id);
    if (before && before.id !== lecture.id) {
      this.#after = lecture.first_seq - 1;
      this.#starts.clear();
      this.emit("begin", lecture);
    }
    this.emit("lecture", lecture);
    if (this.#status?.state === "paused") this.#report(this.#status);
  }

  #report(status) {
    this.#status = status;
    let { state } = status;
    if (state === "paused" && !this.#inRoom) state = "between-classes";
    else if (state === "paused" && this.lecture?.ended) state = "lecture-ended";
    this.emit("status", { ...status, state });
  }
}

function split({ text, stable }) {
  const characters = [...text]; // the server counts code points, not UTF-16 units
  return { stable: characters.slice(0, stable).join(""), tentative: characters.slice(stable).join("") };
}
