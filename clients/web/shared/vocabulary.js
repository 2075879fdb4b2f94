// The words for numbers and negations in each language, in lower case and without accents.
//
// `units` count from 0 and `tens` from 20, with "|" between the forms of one number. A word may join several,
// and have an `ending`. An `ambiguous` word is a number beside others, but alone it is as often not.

export const NUMBERS = {
  en: {
    units: `zero|nought|oh one|first two|second three|third four five|fifth six seven eight|eighth nine|ninth
      ten eleven twelve|twelfth thirteen fourteen fifteen sixteen seventeen eighteen nineteen`,
    tens: `twenty|twentie thirty|thirtie forty|fortie fifty|fiftie sixty|sixtie seventy|seventie
      eighty|eightie ninety|ninetie`,
    larger: { hundred: 100, thousand: 1e3, million: 1e6, billion: 1e9, trillion: 1e12 },
    ending: "th|s",
    ambiguous: /^(oh|seconds?|ones)$/,
    signs: { and: "+", point: ".", minus: "-", negative: "-" },
  },
  de: {
    units: `null eins|ein|eine|einem|einen|einer|eines|ers zwei|zwo drei|drit vier funf sechs sieben|sieb
      acht|ach neun zehn elf zwolf dreizehn vierzehn funfzehn sechzehn siebzehn achtzehn neunzehn`,
    tens: "zwanzig dreissig vierzig funfzig sechzig siebzig achtzig neunzig",
    larger: { hundert: 100, tausend: 1e3, million: 1e6, millionen: 1e6, milliarde: 1e9, milliarden: 1e9 },
    ending: "s?te[mnrs]?|mal",
    ambiguous: /^(ein(e[mnrs]?|mal)?|ach|sieb|achten?)$/,
    signs: { und: "+", komma: ".", minus: "-" },
  },
  es: {
    units: `cero uno|un|una|primer dos|segund tres|tercer cuatro cinco seis siete|sete ocho nueve|nove
      diez|dieci once doce trece catorce quince`,
    tens: "veinte|veinti treinta cuarenta cincuenta sesenta setenta ochenta noventa",
    larger: { cien: 100, cient: 100, quinient: 500, mil: 1e3, millon: 1e6, millones: 1e6 },
    ending: "[oa]s?",
    ambiguous: /^(un(a|[oa]s)?|segund[oa]s?|ciento)$/,
    signs: { y: "+", coma: ".", punto: ".", menos: "-" },
  },
  fr: {
    units: `zero un|une|premier|premiere deux trois quatre|quatr cinq|cinqu six sept huit neuf|neuv
      dix onze douze treize quatorze quinze seize`,
    tens: "vingt trente quarante cinquante soixante septante quatrevingt|huitante nonante",
    larger: { cent: 100, mille: 1e3, million: 1e6, milliard: 1e9 },
    ending: "ieme|s",
    ambiguous: /^(une?s?|cent)$/,
    signs: { et: "+", virgule: ".", moins: "-" },
  },
};

export const NEGATIONS = {
  ar: /^و?(لا|لم|لن|ليس|ليست|غير|بدون)$/,
  de: /^(nichts?|nie|niemals|niemand|nirgends|nein|kein(e[mnrs]?|s)?|weder|ohne)$/,
  en: /^(no|not|never|none|nor|neither|nothing|nobody|nowhere|without|cannot|non(.{5,})?|.+n't)$/,
  es: /^(no|ni|nunca|jamas|nada|nadie|ningun[oa]?|tampoco|sin)$/,
  fr: /^(non|pas|ni|jamais|rien|aucune?|sans)$/,
  it: /^(no|non|mai|niente|nulla|nessun[oa]?|senza)$/,
  nl: /^(nee|niets?|geen|nooit|niemand|nergens|zonder)$/,
  pl: /^(nie|nigdy|nic|nikt|ani|bez)$/,
  pt: /^(nao|nem|nunca|jamais|nada|ninguem|nenhuma?|sem)$/,
  ru: /^(не|нет|ни|никогда|ничего|никто|нельзя|без)$/,
  zh: /^[不没沒无無非未]$/,
};

/** Turns a word into its opposite, as in "irreversible". */
export const NEGATING_PREFIX = /^(un|in|im|ir|il|dis|des|a)$/;
