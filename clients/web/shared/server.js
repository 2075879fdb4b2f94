// Where things are on the server. Every URL is relative to the page, so a proxy may add a prefix.

const TRANSLATING = "The download begins when all is translated.";

export const query = new URLSearchParams(location.search);

/** A field after the "#" of the address. Such a field is not sent when the page is fetched. */
export const inFragment = (name, { hash } = location) => new URLSearchParams(hash.slice(1)).get(name);

if (inFragment("code")) query.set("code", inFragment("code"));
// Pasting a renewed link into its own tab changes only the fragment.
addEventListener("hashchange", () => (inFragment("code") || inFragment("token")) && location.reload());

/** Put a field in the address bar, so that a reload or a bookmark keeps it. */
export function remember(name, value) {
  query.set(name, value);
  history.replaceState(null, "", `?${query}`);
}

export function roomUrl(room, path = "", fields = {}) {
  return pageUrl(`v1/rooms/${encodeURIComponent(room)}${path}`, fields);
}

export function courseUrl(course, path = "", fields = {}) {
  return pageUrl(`v1/courses/${encodeURIComponent(course)}${path}`, fields);
}

export function pageUrl(path, fields) {
  const url = new URL(path, location.href);
  for (const [name, value] of Object.entries(fields)) {
    if ((value ?? "") !== "") url.searchParams.set(name, value);
  }
  return url;
}

/** The server's rooms, as [{room, title}]. Waits until it answers with at least one. */
export async function listRooms(onFailure) {
  for (;;) {
    try {
      const response = await fetch("v1/rooms", { cache: "no-store" });
      const { rooms } = await response.json();
      if (rooms.length) return rooms;
    } catch {
      // Out of reach, or a proxy's error page: the same remedy.
    }
    onFailure();
    await new Promise((resolve) => setTimeout(resolve, 2000));
  }
}

export const get = (url, token, signal) => request(url, token, { signal });

/** Fetch, with a token if given. A failure throws an Error fit to show, with any `status`. */
export async function request(url, token, options) {
  const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { ...options, headers, cache: "no-store" }).catch(() => {
    throw new Error("There is no connection. Try again in a moment.");
  });
  if (response.ok) return response;
  const explained = response.headers.get("Content-Type")?.startsWith("text/plain");
  const message = explained ? await response.text() : `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), {
    status: response.status,
    retryS: Number(response.headers.get("Retry-After")),
  });
}

/**
 * Save a transcript. Fetched rather than linked, so that a failure can be explained on the page. While the
 * server is still translating it, `onProgress` is told so, and at the end it is told "".
 */
export async function download(url, token, onProgress = () => {}) {
  const translated = url.searchParams.has("language");
  const fetchFile = () =>
    get(url, token).catch(async (error) => {
      if (!translated || error.status !== 503 || !error.retryS) throw error;
      onProgress(`${TRANSLATING} ${/\d+%/.exec(error.message)?.[0].concat(" is done.") ?? ""}`);
      await new Promise((resolve) => setTimeout(resolve, 1000 * error.retryS));
      return fetchFile();
    });
  if (translated) onProgress(TRANSLATING);
  const response = await fetchFile().finally(() => onProgress(""));
  const named = /filename\*=UTF-8''([^;]+)/i.exec(response.headers.get("Content-Disposition"));
  saveFile(named ? decodeURIComponent(named[1]) : url.pathname.split("/").pop(), await response.blob());
}

export function saveFile(name, blob) {
  const link = document.createElement("a");
  link.download = name;
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Tells the join pages in this browser, and no other screen, of the new code of the room or course at `url`. */
export const codeChannel = (url) => new BroadcastChannel(`captiond.code ${url}`);

/** The students' link as people read it: the address, and the code apart if the link has one. */
export function invitation(link, { onlyRoom = false } = {}) {
  const url = new URL(link);
  const code = url.searchParams.get("code") ?? inFragment("code", url) ?? "";
  url.hash = "";
  url.searchParams.delete("code");
  if (onlyRoom) url.searchParams.delete("room"); // less to type
  return {
    address: (url.pathname + url.search === "/" ? url.origin : url.href).replace("http://", ""),
    code: code.replace(/(.{4})(?=.)/g, "$1 "),
    advice: /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname)
      ? "This link works only on this computer. To let students join, start captiond with --lan."
      : "",
  };
}
