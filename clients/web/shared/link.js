// A WebSocket that comes back by itself.

export const DENIED = 4401;
export const FORBIDDEN = 4403;
export const NO_SUCH_ROOM = 4404;
export const REPLACED = 4409;
const THROTTLED = 4429;
const REFUSALS = [4400, DENIED, FORBIDDEN, NO_SUCH_ROOM, REPLACED, 1009];

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 4000;
const THROTTLED_RETRY_MS = 10_000;
const OPENING_MS = 8000;
const SILENCE_MS = 12_000; // two missed heartbeats

export class Link {
  #options;
  #socket = null;
  #timer;
  #deadline = Infinity;
  #retryMs = FIRST_RETRY_MS;
  #listening = new AbortController();

  /**
   * @param {object} options
   * @param {() => URL} options.url Asked again for each attempt.
   * @param {string} [options.token] The operator's or a lecturer's token.
   * @param {boolean} [options.quiet] The server sends no heartbeat on this socket.
   * @param {(message: object) => void} options.onMessage
   * @param {(reason: string) => void} options.onDown The link is down, and will try again.
   * @param {(code: number, reason: string) => void} options.onRefused It will not try again.
   */
  constructor(options) {
    this.#options = options;
    const { signal } = this.#listening;
    addEventListener("online", () => this.#wake(), { signal });
    document.addEventListener("visibilitychange", () => document.hidden || this.#wake(), { signal });
    this.#open();
  }

  get backlogBytes() {
    return this.#socket?.bufferedAmount ?? 0;
  }

  /** Returns false if the link is down. */
  send(data) {
    if (this.#socket?.readyState !== WebSocket.OPEN) return false;
    this.#socket.send(data);
    return true;
  }

  close() {
    this.#listening.abort();
    this.#drop();
  }

  #open() {
    const { token, quiet, onMessage } = this.#options;
    const url = this.#options.url();
    url.protocol = url.protocol.replace("http", "ws");
    this.#socket = new WebSocket(url, token ? ["captiond", `bearer.${token}`] : []);
    this.#after(OPENING_MS, () => this.#lost());
    this.#socket.onclose = ({ code, reason }) => this.#lost(code, reason);
    this.#socket.onmessage = ({ data }) => {
      this.#retryMs = FIRST_RETRY_MS;
      // A dead network closes nothing; only the silence shows it.
      this.#cancel();
      if (!quiet) this.#after(SILENCE_MS, () => this.#lost());
      onMessage(JSON.parse(data));
    };
  }

  // Timers stand still while a phone sleeps. On waking, it should not sit out what is left of one.
  #wake() {
    if (!this.#socket) this.#open();
    else if (Date.now() > this.#deadline) this.#lost();
  }

  #lost(code, reason) {
    if (REFUSALS.includes(code)) {
      this.close();
      this.#options.onRefused(code, reason);
      return;
    }
    this.#drop();
    const throttled = code === THROTTLED;
    // The jitter spreads out a whole hall that lost the server at once.
    this.#after(throttled ? THROTTLED_RETRY_MS : (this.#retryMs * (1 + Math.random())) / 2, () =>
      this.#open(),
    );
    this.#retryMs = Math.min(2 * this.#retryMs, LAST_RETRY_MS);
    this.#options.onDown(throttled ? reason : "");
  }

  #drop() {
    this.#cancel();
    if (!this.#socket) return;
    this.#socket.onclose = this.#socket.onmessage = null;
    this.#socket.close();
    this.#socket = null;
  }

  #after(delayMs, action) {
    this.#cancel();
    this.#timer = setTimeout(action, delayMs);
    this.#deadline = Date.now() + delayMs;
  }

  #cancel() {
    clearTimeout(this.#timer);
    this.#deadline = Infinity;
  }
}
