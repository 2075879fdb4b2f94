"""Showing in plain text who speaks: "Name: " where the speaker changes, or ">> " if there is no name."""

from captiond.protocol import Final

UNNAMED = ">> "


def label(speaker: str | None) -> str:
    return f"{speaker}: " if speaker else UNNAMED


class SpeakerChanges:
    """Takes finals in the order in which they are shown, with any that were withdrawn."""

    def __init__(self) -> None:
        self._speaker: str | None = None
        self._turn = False

    def label(self, final: Final) -> str:
        """Return what goes before this final's text, which is nothing while one speaker goes on."""
        if final.kind != "speech":
            return ""
        self._turn |= final.turn
        if not final.text:
            return ""
        # Two voices that were given one name are one speaker.
        changed = final.speaker != self._speaker or (self._turn and not final.speaker)
        self._speaker, self._turn = final.speaker, False
        return label(final.speaker) if changed else ""
