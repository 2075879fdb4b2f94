// Correcting who spoke: a name throughout the lecture, or the speaker of one caption or turn.

import { speakersCard } from "../console/speakers.js";
import { byId, count, onceForAll } from "../shared/dom.js";
import { sourceOf } from "../shared/line.js";
import { nameBefore } from "../shared/speakers.js";

export function offerSpeakers(edits, captions) {
  const done = ({ changed }) => `Renamed in ${count(changed, "caption")}.`;
  const rename = (speaker, name) =>
    edits.make({ type: "name-speaker", speaker, name }, done, "speakers-problem");
  const show = speakersCard(rename, "Undo takes it back.");
  const names = () => captions.all().map((line) => sourceOf(line).final.speaker);
  captions.on(
    "change",
    onceForAll(() => show([...new Set(names().filter(Boolean))])),
  );
}

/** The field for the speaker, in the form that corrects a caption. */
export class SpeakerField {
  #captions;
  #line = null;
  #seen = "";

  constructor(captions) {
    this.#captions = captions;
  }

  /** It shows for speech, in a lecture that tells its speakers apart. */
  open(line) {
    const { kind, speaker } = sourceOf(line).final;
    this.#line = line;
    byId("speaker").value = this.#seen = speaker ?? "";
    byId("speaker-field").hidden = kind !== "speech" || !byId("captions").querySelector(".speaker");
  }

  /** The edit that the field asks for, or null if it is as it was. */
  edit() {
    const speaker = byId("speaker").value.trim().replace(/\s+/g, " ");
    if (speaker === this.#seen) return null;
    const lines = this.#captions.all();
    const rest = byId("whole-turn").checked ? lines.slice(lines.indexOf(this.#line) + 1) : [];
    const nextTurn = rest.findIndex((line) => nameBefore(line) !== undefined);
    const ends = [this.#line, (nextTurn < 0 ? rest : rest.slice(0, nextTurn)).at(-1) ?? this.#line];
    const [first, last] = ends.map((line) => sourceOf(line).final.seq);
    return { type: "speaker", first, last, speaker };
  }
}
