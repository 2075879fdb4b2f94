// The lecturer's page for checking and correcting one stored lecture.

import { ignoreRepeatedPresses } from "../console/presses.js";
import { offerTranslations } from "../console/translations.js";
import { Course } from "../course/api.js";
import { downloadButtons } from "../course/library.js";
import { startReading, StoredFeed } from "../course/stored.js";
import { Captions } from "../shared/captions.js";
import { askForName, confirmed, showProblem, showWarnings } from "../shared/dialogs.js";
import { byId, count, onSubmit, setText, whenChanged } from "../shared/dom.js";
import { Follower } from "../shared/follower.js";
import { nameOf } from "../shared/lectures.js";
import { poll } from "../shared/polling.js";
import { pageUrl, query } from "../shared/server.js";
import { heldToken, withToken } from "../shared/token.js";
import { Corrector } from "./corrector.js";
import { offerDoubts } from "./doubts.js";
import { Edits } from "./edits.js";
import { offerReplacing } from "./replacing.js";
import { offerSpeakers } from "./speakers.js";

const REFRESH_MS = 10_000;
const FORMATS = {
  docx: "Word",
  html: "Web page",
  txt: "Text",
  srt: "Subtitles",
  vtt: "Subtitles",
  json: "Data",
};

heldToken();
const course = new Course(query.get("course"), withToken);
const feed = new StoredFeed(course, query.get("lecture"));
const follower = new Follower(byId("scroller"), byId("captions"), byId("to-live"));
const captions = new Captions(byId("captions"), follower, feed);
const edits = new Edits(course, feed);
const corrector = new Corrector(edits, captions, follower);
let held = false;

const showShift = whenChanged((seconds) => {
  byId("shift").value = seconds;
  setText(byId("shifted"), seconds ? `${seconds > 0 ? "+" : ""}${seconds} s` : "");
});

function show(stored) {
  ({ held } = stored);
  setText(byId("title"), nameOf(stored.lecture));
  document.title = `${nameOf(stored.lecture)} – after class`;
  setText(byId("visibility"), held ? "Held back" : "Open to students");
  byId("visibility").dataset.tone = held ? "wary" : "good";
  setText(byId("hold"), held ? "Release to students" : "Hold back");
  byId("hold").classList.toggle("primary", held);
  showShift(stored.shift);
  showWarnings([]);
  for (const id of ["visibility", "hold", "desk", "cards"]) byId(id).hidden = false;
}

function save(format) {
  const showProgress = (progress) => setText(byId("download-progress"), progress);
  const saving = course.download(feed.lecture.id, format, byId("download-language").value, showProgress);
  saving.catch(({ message }) => showProblem(message));
}

byId("back").href = pageUrl("after-class", { course: course.id });
byId("hold").onclick = () => {
  const done = held ? "Students can now read this lecture." : "Students cannot open this lecture for now.";
  edits.make({ type: "hold", held: !held }, done);
};
byId("rename").onclick = async () => {
  const name = await askForName(
    "Rename the lecture",
    "Its text stays as it is.",
    "Rename",
    feed.lecture.name,
  );
  if (name !== null) edits.make({ type: "rename", name }, "The lecture is renamed.");
};
byId("delete").onclick = async () => {
  const question = `Delete “${nameOf(feed.lecture)}”?`;
  if (!(await confirmed(question, "Its transcript cannot be brought back.", "Delete"))) return;
  course.send("DELETE", feed.path).then(
    () => location.replace(byId("back").href),
    ({ message }) => showProblem(message),
  );
};
byId("downloads").append(downloadButtons(FORMATS, save));
onSubmit(byId("shifting"), () => {
  const seconds = byId("shift").valueAsNumber;
  edits.make({ type: "shift", seconds }, `Subtitles are shifted by ${seconds} s.`, "subtitles-problem");
});
byId("subtitles").onchange = ({ target }) => {
  const [file] = target.files;
  target.value = ""; // so that the same file can be chosen again, once it is mended
  const done = ({ changed }) =>
    `${file.name} is imported, and changed the words of ${count(changed, "caption")}.`;
  if (file) edits.importSubtitles(file, done, "subtitles-problem");
};

ignoreRepeatedPresses();
offerDoubts(captions, corrector);
offerReplacing(edits, captions, follower);
offerSpeakers(edits, captions);
offerTranslations(byId("download-language"), feed);
feed.on("title", (title) => setText(byId("subtitle"), title));
feed.on("loaded", show);
startReading(feed, captions, follower);
// A lecture that is still being given grows.
poll(() => feed.lecture?.ended || edits.reload().catch(({ message }) => showWarnings([message])), REFRESH_MS);
