// Keeps the newest line in view or, if the reader has scrolled back, the line that they are reading.

import { standIn } from "./line.js";

const AT_END_PX = 8;
const ROUNDING_PX = 0.5;
const PAGE = 0.85; // of the view: a line stays, to find one's place by

export class Follower {
  following = true;
  #scroller;
  #content;
  #button;
  #foot;
  #top = 0;
  #size = {};
  #place = null; // while scrolled back, a function that tells how far the line being read has moved
  #pending = false;

  /** `button` leads back to the newest line. Its parent lies over the foot of the text. */
  constructor(scroller, content, button) {
    this.#scroller = scroller;
    this.#content = content;
    this.#button = button;
    this.#foot = button.parentNode;
    button.onclick = () => {
      scroller.focus();
      this.toLive();
    };
    // The browser's own End aims at where the text ended when the key was pressed.
    scroller.addEventListener("keydown", ({ key }) => key === "End" && this.toLive());
    scroller.addEventListener("scroll", () => this.#scrolled(), { passive: true });
    const sizes = new ResizeObserver(() => this.#settle(false));
    for (const part of [scroller, this.#foot]) sizes.observe(part);
    document.fonts.addEventListener("loadingdone", () => this.reflow());
  }

  /** The text has changed. However often this is called, it measures once a frame. */
  update() {
    if (this.#pending) return;
    this.#pending = true;
    requestAnimationFrame(() => {
      this.#pending = false;
      this.#settle(true);
    });
  }

  /** The text may need less room than it did, as after a change of size. */
  reflow() {
    this.#size = {};
    this.#settle(false);
  }

  /** Make a change that may move the text, and keep the line being read where it is. */
  keepingPlace(change) {
    this.#scrolled();
    const place = this.#place ?? this.#topPlace();
    change();
    this.#returnTo(place);
    this.update();
  }

  /** The same, except that a reader who is following is taken to be at the node that `find` returns. */
  keepingStill(find, change) {
    this.#scrolled();
    if (!this.following || !find()) return this.keepingPlace(change);
    const { style } = this.#content;
    const [before, { height, bottom }] = [
      find().getBoundingClientRect().top,
      this.#content.getBoundingClientRect(),
    ];
    const moved = () => (find()?.getBoundingClientRect().top ?? before) - before;
    change();
    // Text that does not fill the view yet is given room to scroll up, or a margin to stay down.
    const below = parseFloat(getComputedStyle(this.#content).marginBottom);
    const unfilled = Math.max(this.#scroller.getBoundingClientRect().bottom - bottom - below, 0);
    style.minHeight = `${height + moved() + (moved() > ROUNDING_PX ? unfilled : 0)}px`;
    this.#returnTo(moved);
    if (moved() < -1) style.marginTop = `${(parseFloat(style.marginTop) || 0) - moved()}px`;
    this.update();
  }

  toLive() {
    this.#hold(null);
    this.#top = this.#scroller.scrollTop;
    this.#settle(false);
  }

  /** Show the node that `find` returns, and stay there while text arrives. */
  reveal(find) {
    this.#hold(() => {
      const [box, view] = [find()?.getBoundingClientRect(), this.#view()];
      return box?.height ? box.top - view.top - Math.max(view.bottom - view.top - box.height, 0) / 2 : 0;
    });
    this.#makeRoomForFoot();
    this.#returnTo(this.#place);
  }

  /** Stay where the text is now, unless that is its end. */
  release() {
    this.#hold(this.#remaining() <= AT_END_PX ? null : this.#topPlace());
  }

  /** Scroll as `key` would with the focus in the text. Returns whether it is such a key. */
  press(key) {
    const { clientHeight, scrollTop } = this.#scroller;
    const [page, step] = [PAGE * clientHeight, clientHeight / 10];
    const top = { Home: -scrollTop, PageUp: -page, PageDown: page, ArrowUp: -step, ArrowDown: step }[key];
    if (key === "End") this.toLive();
    else if (top !== undefined) this.#scroller.scrollBy({ top, behavior: "instant" });
    this.#scrolled();
    return key === "End" || top !== undefined;
  }

  /** The first finished caption in view. */
  topLine() {
    const top = this.#view().top + AT_END_PX;
    const inView = (node) => node.getBoundingClientRect().bottom > top;
    const batch = [...this.#content.querySelectorAll(".batch")].find(inView);
    return [...(batch?.querySelectorAll("[data-seq]") ?? [])].find(inView);
  }

  #settle(gently) {
    this.#scrolled();
    // The text never gets shorter, so a withdrawn guess cannot pull settled words down the screen.
    this.#content.style.minHeight = `${this.#content.getBoundingClientRect().height}px`;
    const remaining = this.#remaining();
    if (!this.following || remaining < 1) return;
    const rolls = gently && remaining < this.#scroller.clientHeight / 2;
    this.#scroller.scrollTo({ top: this.#scroller.scrollHeight, behavior: rolls ? "auto" : "instant" });
  }

  // Our own scrolling only goes down, so any move up is the reader's.
  #scrolled() {
    if (this.#resized()) return;
    // Safari lets a drag overshoot the end, and its spring back is not the reader scrolling up.
    const top = this.#scroller.scrollTop + Math.min(this.#remaining(), 0);
    if (Math.abs(top - this.#top) <= ROUNDING_PX) return;
    const back = top < this.#top;
    this.#top = top;
    if (this.#remaining() <= (back ? 1 : AT_END_PX)) this.#hold(null);
    else if (back || !this.following) this.#hold(this.#topPlace());
  }

  // A change of size scrolls too, and its scroll event may come before the observer's.
  #resized() {
    const [was, { clientWidth: width, clientHeight: height }] = [this.#size, this.#scroller];
    const foot = this.#foot.offsetHeight;
    if (width === was.width && height === was.height && foot === was.foot) return false;
    this.#size = { width, height, foot };
    if (width !== was.width) Object.assign(this.#content.style, { minHeight: "", marginTop: "" });
    this.#makeRoomForFoot();
    const steady = width === was.width && height === was.height;
    // The foot changes, and a phone's address bar slides away, in the middle of the reader's own scrolling.
    const moved = this.#scroller.scrollTop !== this.#top && this.#remaining() > 1;
    if (steady && moved) return false;
    if (width === was.width && moved && !this.following) this.#hold(this.#topPlace());
    this.#returnTo(this.#place);
    return true;
  }

  #makeRoomForFoot() {
    this.#content.style.marginBottom = `max(var(--below), ${this.#foot.offsetHeight}px)`;
  }

  /** The same part of the same caption counts as the same place, however the text is wrapped. */
  #topPlace() {
    const line = this.topLine();
    const box = line?.getBoundingClientRect();
    if (!box) return () => 0;
    const part = (this.#view().top - box.top) / box.height;
    return () => {
      const { top, height } = standIn(line).getBoundingClientRect();
      return height ? top + part * height - this.#view().top : 0;
    };
  }

  #returnTo(place) {
    const top = place?.() ?? 0;
    if (Math.abs(top) > ROUNDING_PX) this.#scroller.scrollBy({ top, behavior: "instant" });
    this.#top = this.#scroller.scrollTop;
  }

  #view() {
    const { top, bottom } = this.#scroller.getBoundingClientRect();
    return { top, bottom: bottom - this.#foot.offsetHeight };
  }

  #remaining() {
    return this.#scroller.scrollHeight - this.#scroller.clientHeight - this.#scroller.scrollTop;
  }

  #hold(place) {
    this.#place = place;
    this.following = this.#button.hidden = !place;
  }
}
