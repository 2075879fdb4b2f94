// The Download panel. The server has the current lecture; the page has the one before, and the marks.

import { byId, setText } from "../shared/dom.js";
import { sourceOf } from "../shared/line.js";
import { download, saveFile } from "../shared/server.js";
import { nameBefore } from "../shared/speakers.js";
import { WRITERS } from "./documents.js";
import { allMarks, markOn } from "./marks.js";
import { addPanel } from "./panels.js";

const INCOMPLETE = "That file has only what is on this page, which lacks some earlier captions.";
const UNAVAILABLE = "This lecture cannot be had in that format here. Choose Text instead.";

/** `source` has the room's or the course's `name`, and gives the server's `transcriptUrl`. */
export function offerDownloads(source, feed) {
  const say = (problem) => setText(byId("download-problem"), problem);

  /** Plain text has all that is on the page. Times begin again with each lecture, so the rest have one. */
  function onPage(format) {
    const lines = [...byId("captions").querySelectorAll("[data-seq]")];
    const sources = lines.map((line) => ({ ...sourceOf(line), name: nameBefore(line) }));
    const entries = sources
      .filter((one) => !one.translation)
      .map((one) => ({ ...one, note: markOn(one)?.note }));
    const shown = entries.filter(({ final, note }) => final.text || note !== undefined);
    const last = shown.at(-1)?.lecture;
    const wanted = ({ lecture }) => format === "txt" || lecture === last;
    return {
      entries: shown.filter(wanted),
      whole: isWhole(sources.filter((one) => wanted(one) && !one.covers)),
    };
  }

  async function save(format) {
    const { entries, whole } = onPage(format);
    const marked = ["txt", "json"].includes(format) && entries.some(({ note }) => note !== undefined);
    const lecture = entries[0]?.lecture ?? feed.lecture;
    const single = entries.every((entry) => entry.lecture === lecture);
    const url = !marked && single && source.transcriptUrl(lecture, format, feed.translation);
    try {
      if (url) return await download(url, null, (progress) => setText(byId("download-progress"), progress));
    } catch ({ message }) {
      if (!entries.length || !WRITERS[format]) return say(message);
    }
    if (!entries.length || !WRITERS[format]) return say(UNAVAILABLE);
    const { name = "", started = "" } = entries.at(-1).lecture;
    const words = `${source.name} ${started.slice(0, 10)} ${name} ${feed.translation ?? ""}`.match(
      /[\p{L}\p{M}\p{N}]+/gu,
    );
    saveFile(`${words.join("-").slice(0, 80)}.${format}`, new Blob([WRITERS[format](entries)]));
    if (!whole) say(INCOMPLETE);
  }

  addPanel("download", {
    onOpen: () => (byId("download-marks").hidden = !allMarks().length),
    onClose: () => say(""),
  });
  for (const button of byId("download").querySelectorAll("[data-format]")) {
    button.onclick = () => {
      say("");
      save(button.dataset.format);
    };
  }
  byId("download-marks").onclick = () => saveFile("marked-lines.txt", new Blob([WRITERS.marks(allMarks())]));
  feed.on("hello", () => say(""));
}

function isWhole(sources) {
  return sources.every(({ lecture, final }, index) => {
    const before = sources[index - 1];
    return final.seq <= (before?.lecture === lecture ? before.final.seq + 1 : lecture.first_seq);
  });
}
