"""How readings are merged into captions. The models are made up, so that what was said is known."""

import random
import re
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from captiond.protocol import Final
from captiond.streaming.audio.samples import sample_count
from captiond.streaming.second_pass.drafts import Drafts
from captiond.streaming.second_pass.merging import merge
from captiond.streaming.text.captions import make_final, seconds
from captiond.streaming.text.words import TimedWord

VOCABULARY = "the of heat flows from warm bodies into colder ones until entropy stops rising again".split()  # noqa: SIM905
SEEDS = st.integers(0, 2**32)


def word(text, start, end, confidence=0.9):
    return TimedWord(text, sample_count(start), sample_count(end), confidence)


def said(text, start=0.0, confidence=0.9):
    """Each word takes 0.4 s."""
    return [
        word(each, start + 0.4 * at, start + 0.4 * (at + 1), confidence)
        for at, each in enumerate(text.split())
    ]


def captions(*texts):
    finals, start = [], 0.0
    for seq, text in enumerate(texts, 1):
        finals.append(make_final(seq, said(text, start)))
        start = finals[-1].end
    return finals


def merged(finals, reading, seqs=None, locked=()):
    changed = merge(finals, seqs or [final.seq for final in finals], reading, locked)
    return list(({final.seq: final.text for final in finals} | {f.seq: f.text for f in changed}).values())


def jittered(chance, spoken):
    start, end = (max(0, seconds(at) + chance.uniform(-0.06, 0.06)) for at in (spoken.start, spoken.end))
    return word(spoken.text, start, end)


def make_lecture(chance):
    """Return the words of each caption as they were said, and the captions of a careless live model."""
    truth, finals, recent, now, speaker = [], [], [], 0.5, "A"
    for seq in range(1, 15):
        spoken, heard = [], []
        for _ in range(chance.randint(1, 9)):
            recent.append(chance.choice([text for text in VOCABULARY if text not in recent[-5:]]))
            spoken.append(word(recent[-1], now, now := now + chance.uniform(0.25, 0.6)))
            now += chance.choice([0.02, 0.02, 0.3])
        missed = chance.choice(spoken) if len(spoken) > 1 and chance.random() < 0.5 else None
        for each in spoken:
            text, start, end = each.text, seconds(each.start), seconds(each.end)
            misheard = [word(text[:-1] + "z", start, end)]
            split = [word(text[:1], start, (start + end) / 2), word(text[1:], (start + end) / 2, end)]
            heard += [] if each is missed else chance.choices([[each], misheard, split], [7, 2, 1])[0]
        turn = chance.random() < 0.2
        speaker = "AB"[speaker == "A"] if turn else speaker
        truth.append(spoken)
        finals.append(replace(make_final(seq, heard), speaker=speaker, turn=turn))
        now += chance.choice([0, 0, 0.4, 1.0, 4.0])
    return truth, finals


def second_pass(finals, read, locked=()):
    """Run the clock through the lecture, and return the captions as they end up."""
    drafts, shown, coming = Drafts(), {final.seq: final for final in finals}, list(finals)
    for now in range(1, round(finals[-1].end) + 20):
        while coming and coming[0].end + 1 <= now:
            drafts.add(coming.pop(0))
        partial = " ".join(each.text for final in coming[:1] for each in final.words if each.end < now)
        while stretch := drafts.due(now, speaking=bool(partial), ending=False):
            assert stretch.end - stretch.start < 20
            shown |= {f.seq: f for f in drafts.correct(stretch, read(stretch), partial, locked=locked)}
    assert not drafts.waiting
    return list(shown.values())


def faultless(chance, truth):
    spoken = [each for words in truth for each in words]
    return lambda stretch: [
        jittered(chance, each)
        for each in spoken
        if stretch.start <= seconds(each.start) < seconds(each.end) <= stretch.end
    ]


@settings(max_examples=60)
@given(SEEDS)
def test_no_word_is_lost_or_doubled_between_captions_or_stretches(seed):
    truth, finals = make_lecture(chance := random.Random(seed))
    corrected = second_pass(finals, faultless(chance, truth))
    # A word that the live model missed at a caption's edge may stay missing, but all others are there once.
    pattern = ""
    for words, final in zip(truth, finals, strict=True):
        for each in words:
            inside = final.start <= seconds(each.start) < final.end
            pattern += f" {each.text}" if inside else f"( {each.text})?"
    assert re.fullmatch(pattern, "".join(f" {final.text}" for final in corrected))


@settings(max_examples=30)
@given(SEEDS)
def test_a_locked_caption_stays_and_its_words_go_to_no_other(seed):
    truth, finals = make_lecture(chance := random.Random(seed))
    at = chance.randrange(len(finals))
    truth[at] = [word(f"secret{n}", seconds(w.start), seconds(w.end)) for n, w in enumerate(truth[at])]
    finals[at] = make_final(at + 1, truth[at])
    corrected = second_pass(finals, faultless(chance, truth), locked={at + 1})
    assert corrected.pop(at) == finals[at]
    assert not any("secret" in final.text for final in corrected)


@settings(max_examples=30)
@given(SEEDS)
def test_whatever_is_read_a_caption_keeps_some_text_and_its_own_times_and_speaker(seed):
    truth, finals = make_lecture(chance := random.Random(seed))
    read = faultless(chance, truth)

    def careless(stretch):
        late = chance.choice([0, 0, 0.5, 3])
        words = [
            word(w.text, seconds(w.start) + late, seconds(w.end) + late, chance.random())
            for w in read(stretch)
        ]
        return [
            each for each in words[: chance.randint(0, 60)] for _ in range(chance.choice([0, 1, 1, 1, 2]))
        ]

    for before, after in zip(finals, second_pass(finals, careless), strict=True):
        assert replace(after, text=before.text, words=before.words) == before
        assert after.words and after.text == " ".join(each.text for each in after.words)
        if after != before:
            times = [before.start, *(time for w in after.words for time in (w.start, w.end)), before.end]
            assert all(earlier <= later for earlier, later in pairwise(times))


def test_a_word_that_spans_two_captions_is_said_once():
    reading = [*said("it is not true"), word("anymore", 1.6, 2.4), *said("in this case", 2.4)]
    finals = captions("it is not true any", "more in this case")
    assert " ".join(merged(finals, reading)) == "it is not true anymore in this case"
    for seq in (1, 2):
        assert merged(finals, reading, [seq]) == [final.text for final in finals]


def test_a_caption_is_never_emptied():
    assert merged(
        captions("heat flows", "um", "from here"), said("Heat flows") + said("from here.", 1.2)
    ) == [
        "Heat flows",
        "um",
        "from here.",
    ]


def test_a_word_does_not_cross_a_change_of_speaker():
    question, answer = captions("is that so", "um I think it is")
    reading = [*said("is that so"), word("then", 1.1, 1.25), *said("I think it is", 1.6)]
    assert merged([question, answer], reading) == ["is that so", "then I think it is"]
    assert merged([question, replace(answer, turn=True)], reading) == ["is that so then", "I think it is"]


def test_captions_of_people_who_spoke_at_once_are_left_alone():
    finals = [make_final(1, said("heat flows from here")), make_final(2, said("may I ask", 0.5))]
    assert not merge(finals, [1, 2], said("Heat may flow, I ask."))


@pytest.mark.parametrize(
    "reading",
    [
        said("Subscribe by clicking up top, okay? Bye bye!"),
        said("the entropy of the of the of the of the"),
        [
            word(text, 1, 1.1)
            for text in ("the entropy of a closed system never falls " + " ".join(VOCABULARY) * 2).split()
        ],
        [],
    ],
    ids=["invention", "loop", "flood", "nothing"],
)
def test_an_implausible_reading_is_dropped(reading):
    assert not merge(captions("the entropy of a closed system never falls"), [1], reading)


def test_words_that_the_reading_skips_are_kept_but_a_number_replaces_its_name():
    finals = captions("so in nineteen fifty eight they built the first one")
    year = [*said("So in"), word("1958", 0.8, 2.0)]
    assert merged(finals, year + said("they built the first one.", 2.0)) == [
        "So in 1958 they built the first one."
    ]
    assert merged(finals, year) == ["So in 1958 they built the first one"]


def test_an_unsure_word_far_from_any_caption_is_taken_for_noise():
    finals = captions("heat flows")
    assert merged(finals, said("Heat flows.") + said("Thank you.", 1.8, confidence=0.3)) == ["Heat flows."]
    assert merged(finals, said("Heat flows") + said("from here.", 1.8)) == ["Heat flows from here."]


def test_a_caption_goes_on_from_the_punctuation_of_the_one_before():
    reading = said("Heat flows. Then it stops.")
    assert merged(captions("Heat flows", "then it stop"), reading, [2])[1] == "then it stops."
    assert (
        merged(captions("Heat flows.", "Then it stop"), said("Heat flows, then it stops."), [2])[1]
        == "Then it stops."
    )


def test_a_script_without_spaces_gets_none():
    def characters(text):
        return [
            TimedWord(each, 4000 * at, 4000 * (at + 1), 0.9, spaced=False) for at, each in enumerate(text)
        ]

    assert merged([make_final(1, characters("商总是增加"))], characters("熵总是增加")) == ["熵总是增加"]


def test_only_speech_is_heard_again():
    drafts = Drafts()
    for seq, kind in enumerate(["note", "gap", "sound"], 1):
        drafts.add(Final(seq, "[music]", 0, 1, 1, (), kind=kind))
    assert drafts.due(60, speaking=False, ending=True) is None
