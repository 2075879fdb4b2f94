import numpy as np
import pytest

from captiond.errors import UsageError
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser
from tests.support import whisper


def test_a_recording_is_translated_even_before_a_long_silence(base):
    audio = [whisper.clip("german"), np.zeros(130 * 16_000, np.float32)]
    finals = base._recogniser.transcribe(audio, language="de", translate=True)
    first, *_, last = finals
    assert "morning" in first.text
    assert "important question" in last.text
    assert first.end <= last.start < last.end < len(audio[0]) / 16_000 + 0.5
    assert finals.language == "en"


@pytest.mark.parametrize("silence", [0, 0.3, 0.7])
def test_a_short_sentence_is_translated_once(base, silence):
    audio = [np.zeros(int(silence * 16_000), np.float32), whisper.clip("german")]
    first, *_ = base._recogniser.transcribe(audio, language="de", translate=True)
    assert first.text.count("morning") == 1


def test_turbo_refuses_to_translate(tmp_path):
    shape = whisper.NARROW_TURBO | {"encoder_layers": 2, "decoder_layers": 1}
    turbo = load_recogniser(RecognitionOptions(str(whisper.write_random_checkpoint(tmp_path, shape))))
    assert not turbo.translates_speech
    with pytest.raises(UsageError, match="other than turbo"):
        turbo.transcribe([], translate=True)
