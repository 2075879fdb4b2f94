"""Has a model translate a sentence whose translation is known, to see that it works here."""

from collections.abc import Callable

from rapidfuzz import fuzz

from captiond.models.translation.pairs import variants_of

# ruff: noqa: RUF001
SENTENCES = {
    "ar": "يحتوي هذا الكتاب على 214 صفحة.",
    "cs": "Tato kniha má 214 stran.",
    "da": "Denne bog har 214 sider.",
    "de": "Dieses Buch hat 214 Seiten.",
    "en": "This book has 214 pages.",
    "es": "Este libro tiene 214 páginas.",
    "fi": "Tässä kirjassa on 214 sivua.",
    "fr": "Ce livre a 214 pages.",
    "hi": "इस किताब में 214 पृष्ठ हैं।",
    "hu": "Ez a könyv 214 oldalas.",
    "id": "Buku ini memiliki 214 halaman.",
    "it": "Questo libro ha 214 pagine.",
    "ja": "この本は214ページあります。",
    "ko": "이 책은 214페이지입니다.",
    "nl": "Dit boek heeft 214 pagina's.",
    "pl": "Ta książka ma 214 stron.",
    "pt": "Este livro tem 214 páginas.",
    "ro": "Această carte are 214 pagini.",
    "ru": "В этой книге 214 страниц.",
    "sv": "Den här boken har 214 sidor.",
    "tr": "Bu kitap 214 sayfa.",
    "uk": "У цій книзі 214 сторінок.",
    "ur": "اس کتاب میں 214 صفحات ہیں۔",
    "vi": "Cuốn sách này có 214 trang.",
    "zh": "这本书有214页。",
    "zh-Hant": "這本書有214頁。",
}
# Other good wordings must pass, so this catches a broken model and not a poor one.
_LEAST_SIMILARITY = 40


def mistranslation(translate: Callable[[str], str], source: str, target: str) -> str | None:
    """What the model wrote, if that is wrong. A language with no sentence here is not checked."""
    said, expected = _sentence(source), _sentence(target)
    if said is None or expected is None:
        return None
    written = translate(said)
    right, unchanged = (fuzz.ratio(written.casefold(), each.casefold()) for each in (expected, said))
    return written if right < max(_LEAST_SIMILARITY, unchanged) else None


def _sentence(language: str) -> str | None:
    return next(filter(None, map(SENTENCES.get, variants_of(language))), None)
