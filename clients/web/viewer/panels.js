// The panels under the bar's buttons. None is modal: captions go on showing and being announced.

import { byId } from "../shared/dom.js";

const MORE_PX = 12;
const FIRST_STOP = ':is(input, button, .button, [tabindex]):not([hidden], [type="radio"]:not(:checked))';

const closers = [];

export function closePanels() {
  for (const close of closers) close();
}

/** Tie the panel `id` to the button that controls it. A `lasting` panel survives a click elsewhere. */
export function addPanel(id, { onOpen, onClose, lasting = false } = {}) {
  const panel = byId(id);
  const button = document.querySelector(`[aria-controls="${id}"]`);

  function close() {
    if (panel.hidden) return;
    if (panel.contains(document.activeElement)) button.focus();
    panel.hidden = true;
    button.setAttribute("aria-expanded", "false");
    onClose?.();
  }

  function open() {
    closePanels();
    panel.hidden = false;
    button.setAttribute("aria-expanded", "true");
    panel.querySelector(FIRST_STOP).focus();
    onOpen?.();
  }

  closers.push(close);
  button.onclick = () => (panel.hidden ? open() : close());
  panel.querySelector(".close")?.addEventListener("click", close);
  addEventListener("keydown", ({ key }) => key === "Escape" && close());
  if (lasting) return;
  // Phones hide their scroll bars, so the panel says when there is more of it.
  const showMore = () =>
    panel.classList.toggle("more", panel.scrollHeight - panel.scrollTop - panel.clientHeight > MORE_PX);
  panel.addEventListener("scroll", showMore, { passive: true });
  new ResizeObserver(showMore).observe(panel);
  // On release, not on press: closing may move the very thing that is being pressed.
  for (const type of ["click", "keyup"]) {
    addEventListener(type, ({ target }) => panel.contains(target) || button.contains(target) || close());
  }
}
