"""The form in which tokens, terms and a language model's words are compared."""

import functools
import re
import unicodedata

# Scripts that are written without spaces: Thai, Lao, Myanmar, Khmer, kana and Han.
UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}\N{MODIFIER LETTER APOSTROPHE}"
# Unicode calls these punctuation, but they are read aloud: "C#" is not "C".
SPOKEN_MARKS = "#%&@"
# Latin letters that Unicode does not take apart into a letter and an accent.
PLAIN_LETTERS = str.maketrans(
    {
        "æ": "ae",
        "œ": "oe",
        "ø": "o",
        "ł": "l",
        "đ": "d",
        "ð": "d",
        "þ": "th",
        "\N{LATIN SMALL LETTER DOTLESS I}": "i",
    }
)


def fold(text: str) -> str:
    """Drop case and punctuation. Apostrophes stay, and dashes and slashes become spaces."""
    return "".join(map(_fold_letter, unicodedata.normalize("NFKC", text).casefold()))


def without_accents(folded: str) -> str:
    letters = unicodedata.normalize("NFD", folded).translate(PLAIN_LETTERS)
    return unicodedata.normalize("NFC", "".join(c for c in letters if not "\u0300" <= c <= "\u036f"))


@functools.lru_cache(maxsize=4096)
def _fold_letter(letter: str) -> str:
    category = unicodedata.category(letter)
    if letter in APOSTROPHES:
        return "'"
    if letter.isspace() or letter == "/" or category in ("Pd", "Pc"):
        return " "
    if UNSPACED.match(letter):
        return f" {letter} "  # Nothing shows where a word begins, so a term may begin at any letter.
    return "" if category[0] in "PC" and letter not in SPOKEN_MARKS else letter
