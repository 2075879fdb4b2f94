// Marking a line with one tap, and the bar in which a note on it is written.

import { byId, onSubmit, setText } from "../shared/dom.js";
import { sourceOf, standIn } from "../shared/line.js";
import { mark, markOn, unmark } from "./marks.js";

const NOT_KEPT = "This browser will not keep your marks. Download the text before you close the page.";

export function offerMarking(captions, follower) {
  const [bar, note] = [byId("marking"), byId("private-note")];
  let chosen = null;

  function draw(line) {
    if (sourceOf(line).translation) return;
    const found = markOn(sourceOf(line));
    line.classList.toggle("marked", Boolean(found));
    line.classList.toggle("noted", Boolean(found?.note));
    // The copy follows corrections, and a withdrawal, whenever this browser learns of them.
    const differs = (field) => found.final[field] !== sourceOf(line).final[field];
    if (found && ["text", "speaker"].some(differs)) mark(sourceOf(line), found.note);
  }

  function save() {
    chosen = standIn(chosen);
    setText(byId("marking-problem"), mark(sourceOf(chosen), note.value.trim()) ? "" : NOT_KEPT);
    draw(chosen);
  }

  function choose(line) {
    chosen = line;
    note.value = markOn(sourceOf(line))?.note ?? "";
    bar.hidden = false;
    save();
    setText(byId("reply"), `Marked: ${line.textContent}`);
  }

  function close() {
    if (bar.contains(document.activeElement)) byId("scroller").focus();
    bar.hidden = true;
    chosen = null;
  }

  function remove() {
    chosen = standIn(chosen);
    unmark(sourceOf(chosen));
    draw(chosen);
    setText(byId("reply"), "The mark is removed.");
    close();
  }

  for (const change of ["added", "corrected"]) captions.on(change, draw);
  byId("captions").addEventListener("click", ({ target, detail }) => {
    const line = detail > 1 ? null : target.closest("[data-seq]");
    // Selecting text is not marking it, and nor is the tap that closes a panel.
    if (!line || !getSelection().isCollapsed || document.querySelector(".panel:not([hidden])")) return;
    if (line === chosen && !note.value.trim()) remove();
    else choose(line);
  });
  byId("mark-line").onclick = () => {
    const matched = byId("captions").querySelector("mark")?.closest("[data-seq]");
    const line = matched ?? (follower.following ? captions.all().at(-1) : follower.topLine());
    if (!line) return;
    choose(line);
    note.focus();
  };
  note.oninput = save;
  byId("unmark").onclick = remove;
  onSubmit(bar, close);
  addEventListener("keydown", ({ key }) => key === "Escape" && close());
}
