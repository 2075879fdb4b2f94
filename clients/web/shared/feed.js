// A room's or a course's captions: each final once, across lost connections and restarts, and live text first.

import { Emitter } from "./emitter.js";
import { History } from "./history.js";
import { choiceAmong } from "./language.js";
import { correctionOf } from "./line.js";
import { Link } from "./link.js";
import { get } from "./server.js";

// A longer replay would hold up the live text, so all but its end is fetched afterwards.
const LONGEST_REPLAY = 100;
const RECENT = 5;
const BAD_QUERY = 4400;

/**
 * Events, with their `detail`:
 *   hello       as the server sends it, on every connection
 *   title       the room's title, or "" if it has only its name
 *   language    the code of the room's language, or null until it has been detected
 *   languages   {offered, chosen}: the codes of the translations on offer, and of the one being read, or null
 *   lecture     the current lecture, whenever it begins, is renamed or ends
 *   begin       a new lecture follows the one that was being read
 *   final       a caption, later than all before it
 *   earlier     a run of captions that were passed over, oldest first
 *   correction  as the server sends it; may repeat, and may come before its caption
 *   translation the same, and only in the chosen language
 *   partial     {stable, tentative, speaker, turn}
 *   status      {state, reason}; besides the protocol's states, "disconnected", "lecture-ended" and, on a
 *               course's feed, "between-classes"
 *   refused     {code, reason}; the feed has stopped
 */
export class Feed extends Emitter {
  /** False until the last words from before the reader came have arrived. */
  joined = false;
  language;
  lecture;
  /** The language that the captions are being translated into, or null. */
  translation = null;
  #wanted = null;
  #offered = [];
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
        const fields = { before, code, lecture: this.lecture?.id, language: this.translation };
        return (await get(url("/finals", fields), token, signal)).json();
      },
      (finals, translations) => {
        for (const { seq, start } of finals) this.#starts.set(seq, start);
        this.emit("earlier", finals);
        for (const translation of translations) this.#receive(translation);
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
      url: () => this.#url("/captions", { ...position(), code, language: this.translation }),
      token,
      onMessage: (message) => this.#receive(message),
      onDown: (reason) => this.#report({ state: "disconnected", reason }),
      onRefused: (code, reason) => {
        // The language may no longer be on offer, and the original is better than nothing.
        if (code === BAD_QUERY && this.translation) this.translateInto(null);
        else this.emit("refused", { code, reason });
      },
    });
  }

  /** Read in this language whenever it is on offer; with null, in the original. */
  translateInto(language) {
    this.#wanted = language;
    if (this.#link) this.#offer(this.#offered);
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
      case "translation":
        return message.language === this.translation && this.emit("translation", message);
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
    if (this.#offer(hello.translations ?? [])) return;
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

  /** Returns whether that changes the language being read, which takes a new connection. */
  #offer(offered) {
    const chosen = choiceAmong(offered, this.#wanted);
    const changed = chosen !== this.translation;
    [this.#offered, this.translation] = [offered, chosen];
    this.emit("languages", { offered, chosen });
    if (!changed) return false;
    this.#cursor = "0";
    this.connect(this.#credentials);
    return true;
  }

  // A server with fewer finals than were read will send those numbers again. From a relay that was
  // behind they are the same finals; from a daemon that lost them in a power cut they are new ones.
  #accept(final) {
    if (this.#after === null) this.#skipTo(final.seq - 1);
    if (final.seq <= this.#after) return;
    this.#after = final.seq;
    if (this.#starts.get(final.seq) === final.start) return this.emit("correction", correctionOf(final));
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

function split({ text, stable, speaker, turn }) {
  const characters = [...text]; // the server counts code points, not UTF-16 units
  const [settled, tentative] = [characters.slice(0, stable).join(""), characters.slice(stable).join("")];
  return { stable: settled, tentative, speaker, turn };
}
