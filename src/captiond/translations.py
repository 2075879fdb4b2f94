"""Finals in another language, for whatever shows one text only, as a document does."""

import re
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from captiond.protocol import Final, Translation

NOTICE = "This is a machine translation of automatic captions, and may contain errors."


def same_language(one: str | None, other: str | None) -> bool:
    """A region does not count: "de-DE" is "de"."""
    first, second = (re.split("[-_]", (code or "").strip().lower())[0] for code in (one, other))
    return bool(first) and first == second


def language_of(translations: Iterable[Translation]) -> str | None:
    return next((one.language for one in translations if one.text), None)


def translated(finals: Iterable[Final], translations: Iterable[Translation]) -> list[Final]:
    """Put each translation in the place of the finals that it covers. The others stay as they are."""
    shown = {final.seq: final for final in finals}
    current = {one.seq: one for one in sorted(translations, key=lambda one: one.revision)}
    for translation in current.values():
        sentence = [shown[seq] for seq in range(translation.first_seq, translation.seq + 1) if seq in shown]
        if translation.text and any(final.text for final in sentence):
            shown[sentence[0].seq] = as_final(translation, sentence)
            for final in sentence[1:]:
                del shown[final.seq]
    return list(shown.values())


def as_final(translation: Translation, sentence: Sequence[Final]) -> Final:
    """Return one final for the whole sentence, with the number and the speaker of its first."""
    said = [final for final in sentence if final.text]
    return replace(
        said[0],
        text=translation.text,
        start=min(final.start for final in said),
        end=max(final.end for final in said),
        confidence=min(final.confidence for final in said),
        words=(),
        revision=translation.revision,
        language=translation.language,
        turn=any(final.turn for final in sentence),
        by="model",
    )
