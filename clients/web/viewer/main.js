// The reader's page.

import { askForCode, chooseRoom } from "../shared/ask.js";
import { keepAwake } from "../shared/awake.js";
import { Captions } from "../shared/captions.js";
import { byId, setText } from "../shared/dom.js";
import { Feed } from "../shared/feed.js";
import { Follower } from "../shared/follower.js";
import { DENIED, NO_SUCH_ROOM } from "../shared/link.js";
import { query, roomUrl } from "../shared/server.js";
import { showStatus } from "../shared/status.js";
import { announceFinals } from "./announcer.js";
import { offerDisplayChoices } from "./display.js";
import { offerDownloads } from "./downloads.js";
import { offerFeedback } from "./feedback.js";
import { offerFloatingWindow } from "./floating.js";
import { offerLanguages } from "./languages.js";
import { offerMarking } from "./marking.js";
import { isLongNote, makeOverlay } from "./overlay.js";
import { Search } from "./search.js";
import { Translations } from "./translations.js";

const ROOM_RETRY_MS = 10_000;
// Any other reason is advice for whoever runs the daemon, and is on the console.
const REASONS_FOR_READERS = ["listening", "disconnected", "lecture-ended", "between-classes", "stored"];
const OWN_PAGE_KEYS = "#scroller, #course-home, .panel, dialog";

const overlay = query.get("mode") === "overlay";
document.documentElement.classList.toggle("overlay", overlay);
const follower = new Follower(byId("scroller"), byId("captions"), byId("to-live"));
offerDisplayChoices(follower);

const source = query.get("course")
  ? await (await import("./course.js")).openCourse(query.get("course"), overlay)
  : openRoom(await chooseRoom(() => showStatus("disconnected")));
const { feed, kind, name } = source;
const captions = new Captions(byId("captions"), follower, feed, (final) => overlay && isLongNote(final));
if (!overlay) new Translations(feed, captions);
const connect = () => feed.connect({ code: query.get("code") });

function openRoom(room) {
  const url = (path, fields) => roomUrl(room, path, fields);
  const feed = new Feed(url, { whole: !overlay });
  return {
    kind: "room",
    name: room,
    feed,
    transcriptUrl: (lecture, format, language) =>
      lecture?.id === feed.lecture?.id && url(`/transcript.${format}`, { code: query.get("code"), language }),
  };
}

function showNames() {
  const names = { title: "", lecture: "" };
  const show = (change) => {
    const { title, lecture } = Object.assign(names, change);
    const known = new Set([lecture, title, "Live captions"].filter(Boolean));
    const [heading, below = kind === "room" ? `Room ${name}` : name] = known;
    setText(byId("title"), heading);
    setText(byId("subtitle"), below);
    document.title = `${heading} – ${below}`;
  };
  feed.on("title", (title) => show({ title }));
  feed.on("lecture", ({ name }) => show({ lecture: name }));
}

/** A reader who has not clicked in the text still expects the keys to scroll it. */
function scrollByKey(event) {
  const { target, key, altKey, ctrlKey, metaKey } = event;
  const ownsKeys = target.closest(key.startsWith("Page") ? OWN_PAGE_KEYS : `${OWN_PAGE_KEYS}, input`);
  if (!ownsKeys && !altKey && !ctrlKey && !metaKey && follower.press(key)) event.preventDefault();
}

async function recover({ code, reason }) {
  if (code === NO_SUCH_ROOM) {
    showStatus("refused", `There is no ${kind} called “${name}” here. Check the link.`);
    setTimeout(connect, ROOM_RETRY_MS); // a relay learns of a room only when its computer starts
  } else if (code === DENIED) {
    showStatus("refused", `This ${kind} needs its current access code.`);
    await askForCode();
    connect();
  } else {
    showStatus("refused", reason || "The server refused this page. Reload it.");
  }
}

showNames();
offerDownloads(source, feed);
offerFeedback(feed);
offerLanguages(feed, follower);
offerFloatingWindow(feed, captions);
new Search(captions, follower, query.get("course") && query.get("lecture") ? 1 : -1);
announceFinals(feed, captions);
keepAwake(feed);
if (overlay) {
  makeOverlay(feed, captions);
} else {
  offerMarking(captions, follower);
  addEventListener("keydown", scrollByKey);
}
feed.on("status", ({ state, reason }) =>
  showStatus(state, REASONS_FOR_READERS.includes(state) ? reason : ""),
);
source.setUp?.(captions, follower);
feed.on("refused", recover);
connect();
