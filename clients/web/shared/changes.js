// Which of a model's changes the reader must not miss: those to a number or a negation.

import { inDigits, numberReader } from "./numbers.js";
import { NEGATING_PREFIX, NEGATIONS, NUMBERS } from "./vocabulary.js";

const WORDS =
  /quatre[- ]vingt|\p{Nd}+(?:[.,]\p{Nd}+)*|(?<!\S)[-−](?= ?\d)|\p{sc=Han}|[\p{L}\p{M}]+(?:['’]\p{L}+)?/giu;
const SHORTEST_STEM = 5; // or "to" and "into" would be opposites

/**
 * Compare two readings of a run of captions, as a whole, since a word may move from one to the next.
 * Returns, for each text of `after`, the {from, to} offsets of what matters, with what it `was`.
 */
export function importantChanges(before, after, code) {
  const language = /^[a-z]{2,3}\b/.exec(code ?? "")?.[0] ?? "en";
  const [oldText, newText] = [before.join(" "), after.join(" ")];
  const [old, fresh] = [oldText, newText].map((text) => tokensOf(text, language));
  const spans = differences(old, fresh)
    .filter(({ removed, added }) => matters(removed, added, language))
    .map(({ removed, added, at }) => {
      const facts = added.filter(({ digits, negation }) => digits || negation);
      // Where something has only gone, the word beside it takes the mark.
      const marked = [facts, added, fresh.slice(at, at + 1), fresh.slice(-1)].find(({ length }) => length);
      const was = removed.length ? oldText.slice(removed[0].from, removed.at(-1).to) : "";
      return { from: marked?.[0].from, to: marked?.at(-1).to, was };
    });
  let next = 0;
  return after.map(({ length }) => {
    const start = next;
    next += length + 1;
    return spans
      .map(({ from, to, was }) => ({
        from: Math.max(from - start, 0),
        to: Math.min(to - start, length),
        was,
      }))
      .filter(({ from, to }) => from < to);
  });
}

/** The words of `text`. Those that make up a number are one token, and equal tokens have equal `key`s. */
function tokensOf(text, language) {
  const words = [...text.matchAll(WORDS)].map(({ 0: word, index }) => {
    const letters = folded(word);
    return { text: word, letters, key: letters, from: index, to: index + word.length };
  });
  const parts = words.map(numberReader(language));
  const adjoins = (index) =>
    parts[index] && parts[index - 1] && /^[\s-]*$/.test(text.slice(words[index - 1].to, words[index].from));
  const isValue = (index) => parts[index].at(-1).value !== undefined;
  const tokens = [];
  for (const [index, word] of words.entries()) {
    const number = adjoins(index) && tokens.at(-1).parts ? tokens.at(-1) : null;
    const leadsToValue = adjoins(index + 1) && isValue(index + 1);
    if (!parts[index] || !(isValue(index) || (leadsToValue && (number || parts[index][0].sign === "-")))) {
      tokens.push(NEGATIONS[language]?.test(word.key) ? { ...word, key: "¬", negation: true } : word);
    } else if (number) {
      number.parts.push(...parts[index]);
      Object.assign(number, { to: word.to, letters: number.letters + word.letters, ambiguous: false });
    } else {
      tokens.push({
        ...word,
        parts: [...parts[index]],
        ambiguous: NUMBERS[language]?.ambiguous.test(word.key),
      });
    }
  }
  for (const token of tokens) if (token.parts) token.key = token.digits = inDigits(token.parts);
  return tokens;
}

function folded(word) {
  const bare = word
    .toLowerCase()
    .normalize("NFD")
    .replace(/[\u0300-\u036f]|(?<=.)[- ]/g, "");
  return bare.replaceAll("’", "'").replaceAll("ß", "ss");
}

/** What lies between the tokens that both have, by their longest common subsequence. `at` is in `fresh`. */
function differences(old, fresh) {
  const common = Array.from({ length: old.length + 1 }, () => new Uint16Array(fresh.length + 1));
  const same = (i, j) => i < old.length && old[i].key === fresh[j]?.key;
  for (let i = old.length - 1; i >= 0; i--) {
    for (let j = fresh.length - 1; j >= 0; j--) {
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const found = [];
  for (let i = 0, j = 0; i < old.length || j < fresh.length; i++, j++) {
    const [from, at] = [i, j];
    while ((i < old.length || j < fresh.length) && !same(i, j)) {
      if (j === fresh.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) i++;
      else j++;
    }
    if (i > from || j > at) found.push({ removed: old.slice(from, i), added: fresh.slice(at, j), at });
  }
  return found;
}

function matters(removed, added, language) {
  const [old, fresh] = [removed, added].map((tokens) => tokens.map(({ letters }) => letters).join(""));
  if (old === fresh) return false; // only spaces or punctuation differ
  const negations = (tokens) => tokens.filter(({ negation }) => negation).length;
  if (negations(removed) !== negations(added)) return true;
  if (removed.some((one) => added.some((other) => opposes(one, other) || opposes(other, one)))) return true;
  const [was, is] = [removed, added].map(numbersIn);
  // In a language whose numbers cannot be read, digits may have taken the place of the same in words.
  if (!NUMBERS[language] && old && fresh && !(was[0] && is[0])) return false;
  return !was.some((digits) => is.includes(digits));
}

/** The tokens' numbers in one string, with and without the words that may not be meant as numbers. */
function numbersIn(tokens) {
  return [tokens, tokens.filter(({ ambiguous }) => !ambiguous)].map((some) =>
    some.map(({ digits }) => digits ?? "").join(""),
  );
}

function opposes({ letters: word }, { letters: stem }) {
  return (
    stem.length >= SHORTEST_STEM && word.endsWith(stem) && NEGATING_PREFIX.test(word.slice(0, -stem.length))
  );
}
