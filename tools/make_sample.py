"""Speaks the bundled lecture. Needs piper-tts, huggingface-hub, soundfile and soxr.

The voice was trained on LJ Speech, which is in the public domain.
"""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

SAMPLE = Path(__file__).parents[1] / "src/captiond/sample"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
RATE = 16_000


def main():
    files = [hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json")]
    voice = PiperVoice.load(*files)
    steady = SynthesisConfig(noise_scale=0.3, noise_w_scale=0.3, length_scale=0.95)
    parts = [np.zeros(RATE // 4)]
    for line in (SAMPLE / "lecture.txt").read_text().splitlines():
        for chunk in voice.synthesize(line, steady):
            parts.append(0.6 * soxr.resample(chunk.audio_float_array, chunk.sample_rate, RATE))
        parts.append(np.zeros(int(0.7 * RATE)))
    audio = np.concatenate(parts[:-1])
    soundfile.write(SAMPLE / "lecture.opus", audio, RATE, format="OGG", subtype="OPUS")
    print(f"{len(audio) / RATE:.1f} s")


if __name__ == "__main__":
    main()
