// After a correction, offering the words that changed to the glossary.

import { byId, element } from "../shared/dom.js";
import { UNSPACED } from "../shared/language.js";

const MOST_OFFERS = 3;
const LONGEST_TERM_WORDS = 4;

/** `add(term)` resolves with whether it was added. The focus goes to the `tray`, where Enter presses nothing. */
export function offerTerms(terms, add, tray) {
  const withdraw = (...buttons) => {
    for (const button of buttons) button.remove();
    byId("terms").hidden = !byId("terms").querySelector(".primary");
    tray.focus();
  };
  const offers = terms.slice(0, MOST_OFFERS).map((term) => {
    const offer = element("button", { className: "primary" }, `Add “${term}” to the glossary`);
    offer.onclick = async () => (await add(term)) && withdraw(offer);
    return offer;
  });
  const decline = element("button", { className: "plain", onclick: () => withdraw(...offers) }, "Not now");
  byId("terms").replaceChildren(...offers, decline);
  withdraw();
}

export function correctedTerms(before, after) {
  return UNSPACED.test(after) ? newUnspacedTerms(before, after) : newTerms(before, after);
}

/** Each run of words in `after` that `before` lacks, unless it is so long that it is a rewording. */
function newTerms(before, after) {
  const bare = (word) => word.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{M}\p{N}+#]+$/gu, "");
  const heard = before.split(/\s+/).map(bare);
  // A first word has its capital from the sentence, so a change of case there makes no new term.
  const known = new Set([...heard, heard[0].toLowerCase()]);
  const runs = [[]];
  for (const [index, typed] of after.split(" ").entries()) {
    const word = bare(typed);
    const old = known.has(word) || (index === 0 && known.has(word.toLowerCase()));
    if (word && !old) runs.at(-1).push(word);
    if (old || !typed.endsWith(word)) runs.push([]);
  }
  return joined(runs, " ");
}

function newUnspacedTerms(before, after) {
  const runs = [[]];
  for (const { segment, isWordLike } of new Intl.Segmenter([], { granularity: "word" }).segment(after)) {
    if (isWordLike && !before.includes(segment)) runs.at(-1).push(segment);
    else runs.push([]);
  }
  return joined(runs, "");
}

function joined(runs, space) {
  const terms = runs.filter((run) => run.length && run.length <= LONGEST_TERM_WORDS);
  return [...new Set(terms.map((run) => run.join(space)))];
}
