// What differs between languages: their names, direction, and spaces between words.

const RIGHT_TO_LEFT = ["Adlm", "Arab", "Hebr", "Nkoo", "Rohg", "Syrc", "Thaa"];

/** A character of Chinese or Japanese, which leave no space even between sentences. */
export const IDEOGRAPHIC = /[\p{sc=Han}\u3001-\u30ff\uff00-\uff65]/u;
/** A character of any script that leaves no space between words. */
export const UNSPACED = new RegExp(
  `${IDEOGRAPHIC.source}|[\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}]`,
  "u",
);

const known = new Map();

/** The `lang` and `dir` of text in `language`. While that is unknown, the first letter gives the direction. */
export function writing(language) {
  if (!known.has(language)) known.set(language, lookUp(language));
  return known.get(language);
}

/** What `language` is called, by default in itself: "Deutsch" for "de". */
export function languageName(language, readIn = language) {
  try {
    const [first, ...rest] = new Intl.DisplayNames([readIn], { type: "language" }).of(language);
    return first.toLocaleUpperCase(readIn) + rest.join("");
  } catch {
    return language;
  }
}

/** The code among those `offered` that `wanted` means, or null. "de-AT" and "DE" both mean "de". */
export function choiceAmong(offered, wanted) {
  const find = (code) => offered.find((one) => one.toLowerCase() === code?.toLowerCase());
  return find(wanted) ?? find(wanted?.split("-")[0]) ?? null;
}

function lookUp(language) {
  try {
    const { script } = new Intl.Locale(language).maximize();
    return { lang: language, dir: RIGHT_TO_LEFT.includes(script) ? "rtl" : "ltr" };
  } catch {
    return { lang: "", dir: "auto" };
  }
}
