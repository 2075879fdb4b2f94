// Going through the words that the recogniser was unsure of.

import { byId, onceForAll, setText } from "../shared/dom.js";
import { offsetOf, seqOf } from "./corrector.js";

export function offerDoubts(captions, corrector) {
  const button = byId("next-doubt");
  const doubts = () => [...byId("captions").querySelectorAll("[data-seq]:not([hidden]) .doubtful")];
  let last = { seq: -1, offset: 0 };

  function placeOf(word) {
    const line = word.closest("[data-seq]");
    return { word, line, seq: seqOf(line), offset: offsetOf(word, line) };
  }

  button.onclick = () => {
    const places = doubts().map(placeOf);
    const next = places.find(({ seq, offset }) => (seq - last.seq || offset - last.offset) > 0) ?? places[0];
    if (!next) setText(byId("done"), "No doubtful words are left. Other words can be wrong too.");
    else if (corrector.open(next.line, button, next.word)) last = next;
  };

  captions.on(
    "change",
    onceForAll(() => setText(byId("doubts"), `(${doubts().length})`)),
  );
}
