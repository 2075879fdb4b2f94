// Keeps the screen on. Browsers offer this only over HTTPS and on the daemon's own computer.

import { OVER } from "./status.js";

export const canKeepAwake = "wakeLock" in navigator;

/** Hold the screen on while `feed` has a lecture running. */
export function keepAwake(feed) {
  if (!canKeepAwake) return;
  let wanted = false;
  let lock = null;
  let turn = Promise.resolve();

  async function reconcile() {
    if (!wanted) await lock?.release();
    else if (!document.hidden && (lock?.released ?? true)) lock = await navigator.wakeLock.request("screen");
  }
  // A refusal, as on a low battery, leaves nothing to do but ask again next time.
  const update = () => (turn = turn.then(reconcile).catch(() => {}));

  feed.on("status", ({ state }) => {
    wanted = !OVER.includes(state);
    update();
  });
  document.addEventListener("visibilitychange", update); // the browser lets go when the page is hidden
  addEventListener("click", update); // Safari grants it only during a tap
}
