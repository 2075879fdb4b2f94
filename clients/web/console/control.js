// The console's socket: the room's state comes down it, and commands go up.

import { Emitter } from "../shared/emitter.js";
import { Link } from "../shared/link.js";
import { roomUrl } from "../shared/server.js";
import { NO_CONNECTION, reviseProblems, showProblem } from "../shared/dialogs.js";

/**
 * Events: "console" and "meter", as the server sends them; "waiting", when a command is sent or answered;
 * "down", with {retrying}; and "refused", with {code, reason}.
 */
export class Control extends Emitter {
  token = "";
  /** The last "console" message. */
  state = null;
  #link = null;
  #waiting = new Map();
  #lastId = 0;

  constructor(room) {
    super();
    this.room = room;
  }

  /** A lecturer's token reaches less than the operator's. */
  get asLecturer() {
    return this.state?.role === "lecturer";
  }

  connect(token) {
    this.token = token;
    this.#link = new Link({
      url: () => roomUrl(this.room, "/console"),
      token,
      onMessage: (message) => this.#receive(message),
      onDown: () => this.#lost(true),
      onRefused: (code, reason) => {
        this.#lost(false);
        this.emit("refused", { code, reason });
      },
    });
  }

  /**
   * Resolves with the reply, {ok, error, result}. Nothing is kept for later while the link is down:
   * a "resume" that arrived a minute late would caption what was meant to be private.
   */
  request(type, fields = {}) {
    const id = ++this.#lastId;
    if (!this.#link?.send(JSON.stringify({ type, id, ...fields }))) {
      return Promise.resolve({ ok: false, error: NO_CONNECTION });
    }
    return new Promise((resolve) => {
      this.#waiting.set(id, { type, resolve });
      this.#tellOfWaiting();
    });
  }

  /** Whether a command of this type has been sent, and not yet answered. */
  awaits(type) {
    return [...this.#waiting.values()].some((command) => command.type === type);
  }

  /** Like `request`, for what the lecturer asked for: shows a failure at `place`, and resolves with `ok`. */
  async command(type, fields, place) {
    const { ok, error } = await this.request(type, fields);
    showProblem(ok ? "" : error, place);
    return ok;
  }

  #receive(message) {
    if (message.type === "console") {
      this.state = message;
      reviseProblems();
    }
    if (message.type !== "reply") return this.emit(message.type, message);
    this.#waiting.get(message.id)?.resolve(message);
    this.#waiting.delete(message.id);
    this.#tellOfWaiting();
  }

  #tellOfWaiting() {
    if (this.state) this.emit("waiting");
  }

  #lost(retrying) {
    for (const { resolve } of this.#waiting.values()) {
      resolve({ ok: false, error: "The connection was lost. Check whether that was done." });
    }
    const waited = this.#waiting.size > 0;
    this.#waiting.clear();
    if (waited) this.#tellOfWaiting();
    this.emit("down", { retrying });
  }
}
