// The Transcripts card: the room's stored lectures, to download, rename or delete.

import { confirmed, NO_CONNECTION, showProblem } from "../shared/dialogs.js";
import { byId, count, element, keyedList, setText } from "../shared/dom.js";
import { describeLecture, nameOf } from "../shared/lectures.js";
import { download, roomUrl } from "../shared/server.js";
import { rename } from "./lecture.js";

const FORMATS = ["txt", "srt", "vtt", "json"];
const REFRESH_MS = 2000; // captions arrive, and another console or `captiond export` may delete

export function setUpTranscripts(control) {
  const card = byId("transcripts-card");
  const show = keyedList(
    byId("lectures"),
    ({ id }) => id,
    () => item(actions),
  );

  async function refresh() {
    if (!card.open || card.hidden || control.awaits("list-lectures")) return;
    const { ok, error, result } = await control.request("list-lectures");
    setText(byId("lectures-state"), ok ? (result.length ? "" : "No transcripts yet.") : error);
    if (ok) show(result);
  }

  const actions = {
    save({ id }, format) {
      const url = roomUrl(control.room, `/transcript.${format}`, {
        lecture: id,
        language: byId("download-language").value,
      });
      download(url, control.token, (progress) => setText(byId("download-progress"), progress)).catch(
        ({ message, status }) => showProblem(status ? message : NO_CONNECTION),
      );
    },
    rename: (lecture) => rename(control, lecture).then(refresh),
    async remove(lecture) {
      const question = `Delete “${nameOf(lecture)}”?`;
      if (!(await confirmed(question, "Its transcript cannot be brought back.", "Delete"))) return;
      card.querySelector("summary").focus();
      await control.command("delete-lecture", { lecture: lecture.id });
      await refresh();
    },
  };

  card.ontoggle = refresh;
  setInterval(refresh, REFRESH_MS);
  control.on("console", ({ storing }) => {
    setText(byId("storing"), storing ? "" : "Not being stored");
    card.hidden = control.asLecturer; // a lecturer has their own on the After class page
  });
}

function item({ save, rename, remove }) {
  let lecture;
  const button = (text, className, act) =>
    element("button", { className, onclick: () => act(lecture) }, text);
  const [name, facts] = [element("h3", { dir: "auto" }), element("p", { className: "hint" })];
  const downloads = FORMATS.map((format) => button(format, "", () => save(lecture, format)));
  const [renaming, deletion] = [button("Rename", "plain", rename), button("Delete", "plain danger", remove)];
  const row = (...parts) => element("div", { className: "row" }, ...parts);
  return {
    node: element(
      "li",
      {},
      row(element("div", { className: "grow" }, name, facts), renaming),
      row(...downloads, deletion),
    ),
    show(latest) {
      lecture = latest;
      setText(name, nameOf(lecture));
      setText(facts, `${describeLecture(lecture)} · ${count(lecture.captions, "caption")}`);
      for (const one of downloads)
        one.setAttribute("aria-label", `Download ${nameOf(lecture)} as ${one.textContent}`);
      for (const one of [renaming, deletion])
        one.setAttribute("aria-label", `${one.textContent} ${nameOf(lecture)}`);
    },
  };
}
