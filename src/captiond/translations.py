"""Finals in another language, for whatever shows one text only: a document, a terminal or a meeting."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from captiond.protocol import Final, Translation

NOTICE = "This is a machine translation of automatic captions, and may contain errors."


def language_of(translations: Iterable[Translation]) -> str | None:
    return next((one.language for one in translations if one.text), None)


def translated(finals: Iterable[Final], translations: Iterable[Translation]) -> list[Final]:
    """Put each translation in the place of the finals that it covers. The others stay as they are."""
    shown = {final.seq: final for final in finals}
    current = {one.seq: one for one in sorted(translations, key=lambda one: one.revision)}
    for translation in current.values():
        if translation.text and (sentence := covered(shown, translation)):
            shown[sentence[0].seq] = as_final(translation, sentence)
            for final in sentence[1:]:
                del shown[final.seq]
    return list(shown.values())


def covered(finals: Mapping[int, Final], translation: Translation) -> list[Final]:
    """A sound or a note in the middle of a sentence is no part of it."""
    within = [finals[seq] for seq in range(translation.first_seq, translation.seq + 1) if seq in finals]
    sentence = [final for final in within if final.kind == within[-1].kind]
    return sentence if any(final.text for final in sentence) else []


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
