// Find and replace. The page finds what the server would replace, so that it can be looked at first.

import { byId, count, onceForAll, onSubmit, setText } from "../shared/dom.js";
import { UNSPACED } from "../shared/language.js";
import { drawLine, highlight, joinLines } from "../shared/line.js";

const WORD = "[\\p{L}\\p{N}_]";

export function offerReplacing(edits, captions, follower) {
  let at = -1;

  const wanted = () => ({
    find: byId("sought").value.trim().replace(/\s+/g, " "),
    match_case: byId("match-case").checked,
    whole_words: byId("whole-words").checked,
  });

  /** Show the first match after the offset `after`, or else the first of all. */
  function find(after, { reveal = true } = {}) {
    for (const mark of byId("captions").querySelectorAll("mark")) drawLine(mark.parentNode);
    const { text, starts } = joinLines(captions.all().filter((line) => line.dataset.kind !== "gap"));
    const matches = wanted().find ? [...text.matchAll(pattern(wanted()))] : [];
    const match = matches.find(({ index }) => index > after) ?? matches[0];
    at = match?.index ?? -1;
    if (!match) return setText(byId("matches"), wanted().find && "No matches");
    setText(byId("matches"), `${matches.indexOf(match) + 1} of ${matches.length}`);
    const [line] = highlight(starts, at, at + match[0].length);
    if (reveal) follower.reveal(() => line);
  }

  async function replaceAll() {
    if (!wanted().find) return byId("sought").focus();
    const edit = { type: "replace", ...wanted(), replacement: byId("replacement").value.trim() };
    await edits.make(edit, ({ changed }) => `Replaced in ${count(changed, "caption")}.`);
  }

  for (const id of ["sought", "match-case", "whole-words"]) byId(id).oninput = () => find(-1);
  onSubmit(byId("replacing"), () => find(at));
  byId("replace-all").onclick = replaceAll;
  captions.on(
    "corrected",
    onceForAll(() => wanted().find && find(at - 1, { reveal: false })),
  );
}

function pattern({ find, match_case: matchCase, whole_words: wholeWords }) {
  const letters = [...find];
  // Scripts that are written without spaces have no edges of words to look for.
  const hasEdge = (letter) => wholeWords && /[\p{L}\p{N}]/u.test(letter) && !UNSPACED.test(letter);
  const literal = letters.map((letter) => `\\u{${letter.codePointAt(0).toString(16)}}`).join("");
  const [before, after] = [
    hasEdge(letters[0]) ? `(?<!${WORD})` : "",
    hasEdge(letters.at(-1)) ? `(?!${WORD})` : "",
  ];
  return new RegExp(before + literal + after, matchCase ? "gu" : "giu");
}
