// Keeping a page up to date from routes that have no socket.

/** Run `refresh` now, and again `intervalMs` after each time that it ends. */
export async function poll(refresh, intervalMs, { whileHidden = false } = {}) {
  for (;;) {
    await refresh();
    await new Promise((resolve) => setTimeout(resolve, intervalMs));
    if (document.hidden && !whileHidden) {
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
  }
}
