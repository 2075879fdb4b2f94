// The lecturer's console.

import { chooseRoom } from "../shared/ask.js";
import { keepAwake } from "../shared/awake.js";
import { Captions } from "../shared/captions.js";
import { showWarnings } from "../shared/dialogs.js";
import { byId, count, setText } from "../shared/dom.js";
import { Feed } from "../shared/feed.js";
import { Follower } from "../shared/follower.js";
import { DENIED, FORBIDDEN } from "../shared/link.js";
import { pageUrl, query, roomUrl } from "../shared/server.js";
import { showStatus } from "../shared/status.js";
import { askForToken, heldToken } from "../shared/token.js";
import { Control } from "./control.js";
import { Corrector } from "./corrector.js";
import { setUpGlossary } from "./glossary.js";
import { setUpLecture, transition } from "./lecture.js";
import { setUpMeetings } from "./meetings.js";
import { ignoreRepeatedPresses } from "./presses.js";
import { setUpSecondPass } from "./second-pass.js";
import { setUpSound } from "./sound.js";
import { setUpSpeakers } from "./speakers.js";
import { setUpStudents } from "./students.js";
import { setUpTranscripts } from "./transcripts.js";
import { offerTranslations } from "./translations.js";

const CLOSED_RETRY_MS = 3000;

// What these states mean to the lecturer, where the daemon gives no reason of its own.
const MEANINGS = {
  paused: "Paused. Nothing you say is captioned or stored.",
  "no-audio": "No sound is arriving. Check the microphone.",
  "lecture-ended": "The lecture has ended. Nothing you say is captioned or stored.",
};

const held = heldToken();
const room = await chooseRoom(() => showStatus("disconnected"));
const control = new Control(room);
const feed = new Feed((path, fields) => roomUrl(room, path, fields));
const follower = new Follower(byId("scroller"), byId("captions"), byId("to-live"));

function showRoom() {
  const { title, state, reason, lecture, model, warnings, cannot_follow: taps } = control.state;
  const shown = state === "paused" && lecture.ended ? "lecture-ended" : state;
  if (transition(control)) showStatus(transition(control));
  else showStatus(shown, reason || MEANINGS[shown]);
  setText(byId("cannot-follow"), taps ? `${count(taps, "reader")} cannot follow the captions.` : "");
  setText(byId("title"), title && title !== room ? title : `Room ${room}`);
  setText(byId("model"), model);
  // The tab's title is all that shows of a console behind the slides.
  document.title = `${taps ? "Cannot follow! " : ""}${title || room} – lecturer's console`;
  showWarnings(warnings);
  linkToCourse(control.asLecturer ? (query.get("course") ?? lecture.course) : lecture.course);
}

function linkToCourse(course) {
  byId("after-class").hidden = !course;
  byId("after-class").href = pageUrl("after-class", { course });
}

function connect(token) {
  control.connect(token);
  feed.connect({ token });
}

new Corrector(control, new Captions(byId("captions"), follower, feed), follower);
for (const setUp of [
  setUpLecture,
  setUpSound,
  setUpSpeakers,
  setUpStudents,
  setUpGlossary,
  setUpMeetings,
  setUpTranscripts,
  setUpSecondPass,
]) {
  setUp(control);
}
for (const id of ["meeting-language", "download-language"]) offerTranslations(byId(id), feed);
keepAwake(feed);
ignoreRepeatedPresses();

for (const change of ["console", "waiting"]) control.on(change, showRoom);
control.on("meter", ({ viewers, delay }) => {
  setText(byId("viewers"), count(viewers, "reader"));
  setText(byId("delay"), `${delay.toFixed(1)} s delay`);
});
control.on("down", ({ retrying }) => {
  if (retrying) showStatus("disconnected");
  for (const id of ["viewers", "delay"]) setText(byId(id), "");
});
control.on("refused", async ({ code, reason }) => {
  if (code === FORBIDDEN) {
    // A lecturer who comes early leaves the page open, and it opens with their class.
    showStatus("closed", reason);
    linkToCourse(query.get("course") ?? control.state?.lecture.course);
    return setTimeout(() => control.connect(control.token), CLOSED_RETRY_MS);
  }
  showStatus("refused", reason || "The server refused this page. Reload it.");
  if (code === DENIED) connect(await askForToken(true));
});
feed.on("refused", ({ code }) => {
  if (code === FORBIDDEN) setTimeout(() => feed.connect({ token: control.token }), CLOSED_RETRY_MS);
});
connect(held ?? (await askForToken(false)));
