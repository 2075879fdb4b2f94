"""Reading a subtitle file that someone has edited, as changes to a lecture's captions.

Each cue is given to the caption with which it shares most words, so the captions keep their numbers.
"""

import html
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

from msgspec.structs import replace

from captiond.daemon.commands import MAX_SPEAKER, one_line
from captiond.daemon.courses.edits import MAX_SHIFT_S
from captiond.daemon.courses.export import export_lecture
from captiond.daemon.storage.rows import StoredLecture, Timing
from captiond.daemon.storage.search import fold
from captiond.errors import UsageError
from captiond.formats import as_subtitled
from captiond.lines import joined, pieces
from captiond.protocol import Final
from captiond.speakers import UNNAMED
from captiond.text_encoding import decode_text

MAX_BYTES = 2_000_000
# Editors round times to a video's frames.
_SAME_TIME_S = 0.05
_MARKUP = re.compile(r"</?[A-Za-z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}")
_TIME = re.compile(r"\d\d:\d\d[.,]\d{3}|^\d\d:\d\d:")


class Cue(NamedTuple):
    start: float
    end: float
    text: str


def read_cues(data: bytes) -> list[Cue]:
    """Return the cues that have text, in order of time. Raises `UsageError` for a broken file."""
    try:
        return _cues(data)
    except ValueError as error:
        raise UsageError(
            f"These subtitles cannot be read: {error}. Nothing was changed. Mend the .srt or .vtt file."
        ) from None


def compare(stored: StoredLecture, data: bytes) -> tuple[dict[int, str], dict[int, str], Timing]:
    """Return the captions' new texts and speakers, by number, and the timing that fits them to the file.

    Captions before the file's first cue or after its last are left alone, since it may be of a part.
    """
    labelled, old = list(as_subtitled(stored.finals)), stored.timing
    finals = [replace(final, text=label + final.text) for label, final in labelled]
    theirs = _by_caption(read_cues(data), finals)
    exported = export_lecture(stored, "srt")
    ours = _by_caption(read_cues(exported), finals) if exported else {}
    moves = [cue.start - ours[at].start for at, cue in theirs.items() if at in ours]
    moved = median_low(moves or [0.0])
    moved = moved if abs(moved) > _SAME_TIME_S else 0.0
    shift, cues = round(old.shift + moved, 3), dict(old.cues)
    if abs(shift) > MAX_SHIFT_S:
        raise UsageError("These subtitles are over a day away from the lecture's times. Nothing was changed.")
    for at, cue in theirs.items():
        known = ours.get(at)
        if (
            not known
            or max(abs(cue.start - known.start - moved), abs(cue.end - known.end - moved)) > _SAME_TIME_S
        ):
            cues[finals[at].seq] = (round(cue.start - shift, 3), round(cue.end - shift, 3))
    return *_reworded(labelled, theirs), Timing(shift, cues)


def _reworded(
    labelled: Sequence[tuple[str, Final]], cues: dict[int, Cue]
) -> tuple[dict[int, str], dict[int, str]]:
    """A new name at the start of a turn holds for all of that turn."""
    texts, speakers = {}, {}
    renamed = None
    for at in range(min(cues), max(cues) + 1):
        label, final = labelled[at]
        name, text = _without_label(cues[at].text if at in cues else "", label, final)
        if label:
            renamed = name
        if _pieces(text) != _pieces(final.text):
            texts[final.seq] = text
        if renamed is not None and final.kind == "speech":
            speakers[final.seq] = renamed
    return texts, speakers


def _without_label(text: str, label: str, final: Final) -> tuple[str | None, str]:
    """Return the name that someone has put in the place of our label, if any, and the text after it."""
    # Whoever deletes the first cue of a turn may move its label to the next.
    own = f"{final.speaker}: " if final.speaker else label
    if not own or _pieces(text) == _pieces(final.text):
        return None, text
    # A long name may have been broken across lines, so its spaces do not count.
    if found := re.match(" ?".join(map(re.escape, own.replace(" ", ""))) + " ?", text):
        return None, text[found.end() :]
    if label and text.startswith(UNNAMED):
        return "", text.removeprefix(UNNAMED)
    name, colon, rest = text.partition(": ")
    if label and colon and len(name) <= MAX_SPEAKER and not fold(final.text).startswith(fold(name)):
        return one_line(name, "A speaker's name", MAX_SPEAKER), rest
    return None, text


def _cues(data: bytes) -> list[Cue]:
    import pysubs2

    if len(data) > MAX_BYTES:
        raise ValueError(f"the file is over {MAX_BYTES // 10**6} MB")
    text, ambiguous = decode_text(data)
    if ambiguous:  # A wrong guess would garble the accents of captions that nobody edited.
        raise ValueError("the file is not Unicode; save it as UTF-8")
    lines = [line.strip() for line in text.strip().splitlines()]
    is_vtt = bool(lines) and lines[0].startswith("WEBVTT")
    file = pysubs2.SSAFile.from_string("\n".join(lines), "vtt" if is_vtt else "srt", keep_html_tags=True)
    if not file.events:
        raise ValueError("the file has no cues")
    cues = []
    for number, event in enumerate(file.events, 1):
        rows = event.text.split(r"\N")
        # The library takes a line of times that it cannot read for more text of the cue before.
        if broken := next((row for row in rows if "-->" in row or _TIME.search(row)), None):
            raise ValueError(f'the times "{broken[:60]}", after cue {number}, are malformed')
        if event.end < event.start:
            raise ValueError(f"cue {number} ends before it begins")
        if is_vtt and "" in rows:  # What follows is a comment, or the next cue's name.
            rows = rows[: rows.index("")]
        text = joined(_MARKUP.sub("", row).replace("\u2060", "").strip() for row in rows)
        if text := html.unescape(text) if is_vtt else text:
            cues.append(Cue(event.start / 1000, event.end / 1000, text))
    if sum("-->" in line for line in lines) > len(file.events):
        raise ValueError("the times of its first cue are malformed")
    return sorted(cues, key=lambda cue: cue.start)


def _by_caption(cues: Sequence[Cue], finals: Sequence[Final]) -> dict[int, Cue]:
    """Join the cues of each caption, by its place in `finals`."""
    owners = _owners(cues, finals)
    known = [(cue, at) for cue, at in zip(cues, owners, strict=True) if at is not None]
    shift = median_low(cue.start - finals[at].start for cue, at in known)
    starts = [final.start + shift for final in finals]
    found: dict[int, Cue] = {}
    at, matched = 0, 0
    for cue, owner in zip(cues, owners, strict=True):
        if owner is None:  # It is all new, so it goes by its time, as far as its neighbours allow.
            latest = known[matched][1] if matched < len(known) else len(finals) - 1
            at = min(max(at, bisect_right(starts, (cue.start + cue.end) / 2) - 1), latest)
        else:
            at, matched = owner, matched + 1
        before = found.get(at)
        found[at] = Cue(before.start, cue.end, joined([before.text, cue.text])) if before else cue
    return found


def _owners(cues: Sequence[Cue], finals: Sequence[Final]) -> list[int | None]:
    from rapidfuzz.distance import Indel

    new, old = (
        [(at, fold(piece) or piece.encode()) for at, text in enumerate(texts) for piece in _pieces(text)]
        for texts in ([cue.text for cue in cues], [final.text for final in finals])
    )
    votes: list[Counter[int]] = [Counter() for _ in cues]
    for block in Indel.opcodes([word for _, word in new], [word for _, word in old]).as_matching_blocks():
        for step in range(block.size):
            votes[new[block.a + step][0]][old[block.b + step][0]] += 1
    if 2 * sum(vote.total() for vote in votes) < max(1, len(new)):
        raise UsageError(
            "Fewer than half of the words in these subtitles are in this lecture, so nothing was changed. "
            "Check that the file is of this lecture, and saved as UTF-8."
        )
    return [vote.most_common(1)[0][0] if vote else None for vote in votes]


def _pieces(text: str) -> list[str]:
    """Words, or the characters of a script that has no spaces. Where lines were broken does not show."""
    return [piece.strip() for piece in pieces(" ".join(text.split()), 42)]
