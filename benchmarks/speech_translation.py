"""Speech to English by Whisper: the daemon's live translation, against each clip translated whole.

The daemon is fed as fast as it takes the audio. Each clip needs a `translation` in its manifest, and each
set's name must end in its language's code. chrF is of each set as one text. Needs sacrebleu. Exits with 1
if live is over 3 points worse.
"""

import argparse
import asyncio
import json
import sys

import sacrebleu
from running import Daemon
from speech import WHISPER_BASE, add_speech_argument, as_pcm, joined, list_clips, read_clips
from websockets.asyncio.client import connect

from captiond.streaming.options import RecognitionOptions
from captiond.streaming.recogniser import load_recogniser


async def live(model, language, samples):
    # This text model translates only from English, which leaves the work to Whisper.
    flags = ("--language", language, "--translate", "en", "--translation-model", "google-t5/t5-small")
    async with (
        Daemon.running(model, None, *flags, "--max-lag", 3600) as daemon,
        connect(f"ws://127.0.0.1:{daemon.port}/v1/rooms/main/captions?language=en", proxy=None) as socket,
    ):
        writing = asyncio.create_task(asyncio.to_thread(write, daemon.process.stdin, as_pcm(samples)))
        texts = {}
        while (event := json.loads(await socket.recv())).get("state") != "ended":
            if event["type"] == "translation":
                texts[event["seq"]] = event["text"]
        await writing
    return [text for _, text in sorted(texts.items())]


def write(pipe, pcm):
    with pipe:
        pipe.write(pcm)


def chrf(texts, references):
    return round(sacrebleu.corpus_chrf([" ".join(texts)], [[" ".join(references)]]).score, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_speech_argument(parser)
    parser.add_argument("--sets", nargs="+", default=["language-es", "language-de"])
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--model", default=WHISPER_BASE)
    arguments = parser.parse_args()
    recogniser = load_recogniser(RecognitionOptions(arguments.model))
    english = {row["id"]: row.get("translation") for row in list_clips(arguments.speech)}
    passed = True
    for name in arguments.sets:
        clips, language = read_clips(arguments.speech, name, arguments.seconds), name.rpartition("-")[2]
        if not all(references := [english[clip.id] for clip in clips]):
            sys.exit(f"set {name} has clips without a `translation`; add them to its manifest")
        whole = chrf([recogniser.translate_speech(clip.samples, language) for clip in clips], references)
        sentences = asyncio.run(live(arguments.model, language, joined(clips).samples))
        score = chrf(sentences, references)
        print(
            json.dumps({"set": name, "whole": whole, "live": score, "sentences": len(sentences)}), flush=True
        )
        passed &= score >= whole - 3
    return passed


if __name__ == "__main__":
    sys.exit(not main())
