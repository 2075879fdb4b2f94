"""How many words get the right label by voice, live, and what that costs.

It plays readers who take turns, each meeting of a set that has `turns`, and one lecturer. `speaker_export.py`
makes a speaker model where no hub can be reached.

    python benchmarks/speakers.py SPEECH --speaker-model campplus.onnx [--seconds 120] [--only readers]
"""

import json
import math
import time
from argparse import ArgumentParser

import numpy as np
from speech import RATE, WHISPER_BASE, add_speech_argument, joined, read_clips
from turns import Conversation, attribution, meetings, taking_turns

from captiond.models.speaker import load_speaker_model
from captiond.protocol import Final, Partial
from captiond.streaming.annotation import Annotator
from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import Recogniser, load_recogniser
from captiond.streaming.speakers.diariser import Diariser
from captiond.streaming.speakers.voices import Voices

PACKET = round(0.17 * RATE)  # as much as a room gathers
PARTS = ("readers", "meetings", "lecturer")


class TimedAnnotator(Annotator):
    cpu_s = 0.0

    def _timed(self, method, *arguments):
        began = time.thread_time()
        result = method(*arguments)
        self.cpu_s += time.thread_time() - began
        return result

    def hear(self, *arguments):
        return self._timed(super().hear, *arguments)

    def annotate(self, *arguments):
        return self._timed(super().annotate, *arguments)

    def work_ahead(self):
        return self._timed(super().work_ahead)


def play(recogniser: Recogniser, annotator: TimedAnnotator, samples: np.ndarray) -> tuple[list[Final], dict]:
    """The finals, and the cost: in all, and to the steps that gave a partial."""
    stream, events, held_up, at = recogniser.stream(), [], [], 0
    stream.set_annotator(annotator)
    while at < len(samples):
        count, before = min(PACKET, stream.awaited_samples or PACKET), annotator.cpu_s
        events += (new := stream.feed(samples[at : at + count]))
        held_up += [1000 * (annotator.cpu_s - before)] * any(isinstance(event, Partial) for event in new)
        at += count
    finals = [each for each in events + stream.finish() if isinstance(each, Final) and each.kind == "speech"]
    delays = dict(
        zip(("partial_p50_ms", "partial_p95_ms"), np.percentile(held_up, [50, 95]).round(), strict=True)
    )
    return finals, {"cores": round(annotator.cpu_s * RATE / len(samples), 3), **delays}


def lecturer(folder, seconds: float) -> Conversation:
    samples = joined(read_clips(folder, "lecture-nptel", seconds)).samples
    return Conversation("lecturer", samples[: round(min(len(samples), seconds * RATE))], [])


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--speaker-model", required=True)
    parser.add_argument("--model", default=WHISPER_BASE)
    parser.add_argument("--only", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--seconds", type=float, default=math.inf, help="at most, of readers and lecturer")
    parser.add_argument("--seed", type=int, default=0, help="chooses the readers and their turns")
    arguments = parser.parse_args()
    folder, seconds = arguments.speech, arguments.seconds
    makers = {
        "readers": lambda: [taking_turns(folder, "clean", min(seconds, 240), arguments.seed)],
        "meetings": lambda: meetings(folder, "turns-ami"),
        "lecturer": lambda: [lecturer(folder, seconds)],
    }
    model = load_speaker_model(arguments.speaker_model)
    recogniser = load_recogniser(RecognitionOptions(arguments.model, language="en"))
    for conversation in (each for part in arguments.only for each in makers[part]()):
        annotator = TimedAnnotator(sounds=False, diariser=Diariser(model, Voices()))
        finals, cost = play(recogniser, annotator, conversation.samples)
        figures = {
            "seconds": round(len(conversation.samples) / RATE),
            "labels": len({final.speaker for final in finals} - {None}),
            "turns": sum(final.turn for final in finals),
            "unnamed_captions": sum(final.speaker is None for final in finals),
            "captions": len(finals),
        }
        figures |= attribution(conversation, finals) if conversation.words else {}
        print(conversation.name, json.dumps(figures | cost), flush=True)


if __name__ == "__main__":
    main()
