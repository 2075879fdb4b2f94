// Saying who speaks: a name where the speaker changes, or the captioner's ">>" if the voice has no name.

import { element } from "./dom.js";
import { sourceOf } from "./line.js";

/** In place of a name, for a voice that has none. */
export const UNNAMED = "";

/**
 * The name that goes before `final`, or null while one speaker goes on. `earlier` gives the finals before it,
 * newest first. The rule is that of `captiond.speakers`.
 */
export function speakerChange(final, earlier) {
  if (final.kind !== "speech" || !final.text) return null;
  let [turn, last] = [final.turn, UNNAMED];
  for (const { kind, text, speaker, turn: turned } of earlier) {
    if (kind !== "speech") continue;
    if (text) {
      last = speaker || UNNAMED;
      break;
    }
    turn ||= turned; // the first words of this turn were withdrawn
  }
  const name = final.speaker || UNNAMED;
  return name !== last || (turn && name === UNNAMED) ? name : null;
}

/** What goes before a caption in a text file, if it has a `name`. */
export function plainLabel(name) {
  return name ? `${name}: ` : name === UNNAMED ? ">> " : "";
}

/** The name that shows before a line, or before what it translates; undefined while one speaker goes on. */
export function nameBefore(line) {
  return sourceOf(sourceOf(line).covers?.[0] ?? line).label?.dataset.name;
}

export function makeLabel(name) {
  const unnamed = element("span", { className: "unnamed", lang: "en" }, "New speaker");
  const parts =
    name === UNNAMED
      ? [element("span", { "aria-hidden": "true" }, ">> "), unnamed]
      : [element("bdi", {}, name), ": "];
  return element("span", { className: "speaker", "data-name": name }, ...parts);
}
