// Reading numbers, so that "twenty-five", "fünfundzwanzig" and "25" are all the same.

import { NUMBERS } from "./vocabulary.js";

const SCALES = [100, 1e3, 1e6, 1e9, 1e12];
const ROMAN = { II: 2, III: 3, IV: 4, VI: 6, VII: 7, VIII: 8, IX: 9 };

const readers = new Map();

/**
 * Returns a function from a word, as {text, key}, to its parts, or to null if it is no part of a number.
 * A part is a `sign` ("+" joins two numbers), or a `value`, perhaps with its `digits`.
 */
export function numberReader(language) {
  if (!readers.has(language)) readers.set(language, makeReader(language));
  return readers.get(language);
}

function makeReader(language) {
  const { units = "", tens = "", larger = {}, ending = "", signs = {} } = NUMBERS[language] ?? {};
  const counted = (list, value) =>
    (list.match(/\S+/g) ?? []).flatMap((forms, index) =>
      forms.split("|").map((form) => [form, value(index)]),
    );
  const values = [
    ...counted(units, (n) => n),
    ...counted(tens, (n) => 20 + 10 * n),
    ...Object.entries(larger),
  ];
  const parts = new Map([
    ...values.map(([form, value]) => [form, { value }]),
    ...Object.entries(signs).map(([form, sign]) => [form, { sign }]),
  ]);
  const anyPart = [...parts.keys()].sort((a, b) => b.length - a.length).join("|") || "$^";
  const [whole, each] = [new RegExp(`^((?:${anyPart})+?)(?:${ending})?$`), new RegExp(anyPart, "g")];
  const decimalMark = (1.5).toLocaleString(language)[1];
  return ({ text, key }) => {
    if (/^[-−]$/.test(text)) return [{ sign: "-" }];
    if (Object.hasOwn(ROMAN, text)) return [{ value: ROMAN[text] }];
    if (/^\p{Nd}/u.test(text)) return partsOfDigits(text, decimalMark);
    if (parts.has(key)) return [parts.get(key)];
    const joined =
      key.length < 80 &&
      whole
        .exec(key)?.[1]
        .match(each)
        .map((form) => parts.get(form));
    return joined && joined[0].value !== undefined ? joined : null;
  };
}

function partsOfDigits(text, decimalMark) {
  const plain = text.replace(/[.,](?=\d{3}(?!\d))/g, (mark) => (mark === decimalMark ? mark : ""));
  return plain
    .split(/[.,]/)
    .flatMap((digits) => [{ sign: "." }, { value: Number(digits), digits }])
    .slice(1);
}

/** The parts' numbers, one after another with no space: a year may be said as two numbers, or as one. */
export function inDigits(parts) {
  const written = [];
  let number = null;
  for (const [index, part] of parts.entries()) {
    if (part.sign === "+") continue;
    const longer = number && !part.sign && extended(number, part, parts[index - 1].sign === "+");
    if (longer) written.pop();
    number = longer || (part.sign ? null : extended({ high: 0, low: 0 }, part, false));
    written.push(part.sign ?? (longer || !part.digits ? number.high + number.low : part.digits));
  }
  return written.join("");
}

/** `high` is what has been counted in thousands or more, and `low` the rest. Null if the part begins anew. */
function extended({ high, low, begun }, { value, digits }, afterAnd) {
  const make = (high, low) => ({ high, low, begun: true });
  if (!digits && value === 100) return low < 100 ? make(high, (low || 1) * 100) : null;
  if (!digits && SCALES.includes(value)) {
    return high > value ? make(high + (low || 1) * value, 0) : make((high + low || 1) * value, 0);
  }
  const unitsFirst = afterAnd && low % 100 < 10 && value % 10 === 0 && value > 10 && value < 100;
  return !begun || (value > 0 && value < room(high, low)) || (low && unitsFirst)
    ? make(high, low + value)
    : null;
}

function room(high, low) {
  if (!low) return high ? 1000 : 0;
  if ([60, 80].includes(low % 100)) return 20; // French counts on from these to nineteen
  return [100, 10].find((place) => low % place === 0) ?? 0;
}
