"""Runs WhisperLiveKit behind captiond's input and protocol, so that one judge can measure both.

It may rewrite any line, so all of its text is sent as one partial, and as a final at the end.
Its environment needs whisperlivekit (with --no-deps, beside a CPU PyTorch), faster-whisper, fastapi, uvicorn,
librosa, tiktoken and python-multipart. Convert the model with:

    ct2-transformers-converter --model openai/whisper-base --quantization int8 --output_dir FOLDER \
        --copy_files tokenizer.json preprocessor_config.json
"""

import argparse
import asyncio
import json
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress

import numpy as np
import soundfile
from running import RATE, free_port
from websockets.asyncio.client import connect
from websockets.asyncio.server import serve


async def forward_audio(peer):
    while pcm := await asyncio.to_thread(sys.stdin.buffer.read, 3200):
        await peer.send(pcm)
    await peer.send(b"")


async def relay(peer, viewer):
    await viewer.send(json.dumps({"type": "status", "state": "listening"}))
    forwarding, text = asyncio.create_task(forward_audio(peer)), ""
    async for raw in peer:
        message = json.loads(raw)
        if message.get("type") == "ready_to_stop":
            break
        if "lines" in message:
            text = " ".join(
                [*(line["text"] or "" for line in message["lines"]), message["buffer_transcription"]]
            )
            await viewer.send(json.dumps({"type": "partial", "text": text}))
    await forwarding
    await viewer.send(json.dumps({"type": "final", "text": text}))
    await viewer.send(json.dumps({"type": "status", "state": "ended"}))
    await viewer.wait_closed()


async def adapt(process, peer_port, port):
    stop, peer = asyncio.Event(), None
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop.set)
    while peer is None:
        if process.poll() is not None or stop.is_set():
            sys.exit("WhisperLiveKit did not start")
        await asyncio.sleep(0.5)
        with suppress(OSError):
            peer = await connect(f"ws://127.0.0.1:{peer_port}/asr", proxy=None, ping_interval=None)
    await serve(lambda viewer: relay(peer, viewer), "127.0.0.1", port)
    await stop.wait()
    process.kill()
    os._exit(0)  # A thread may still be reading standard input.


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wlk", help="its command")
    parser.add_argument("model", help="the converted model's folder")
    parser.add_argument("--input", choices=["-"])
    parser.add_argument("--port", type=int, required=True)
    arguments, port = parser.parse_args(), free_port()
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile(suffix=".wav") as warm_up:
        soundfile.write(warm_up.name, np.random.default_rng(0).normal(0, 0.01, RATE), RATE)
        command = [arguments.wlk, "--host", "127.0.0.1", "--port", str(port), "--pcm-input"]
        command += ["--backend", "faster-whisper", "--backend-policy", "localagreement"]
        command += ["--model-path", arguments.model, "--warmup-file", warm_up.name, "--language", "en"]
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            asyncio.run(adapt(process, port, arguments.port))
        finally:
            process.kill()
            log.seek(0)
            sys.stderr.buffer.write(log.read()[-2000:])


if __name__ == "__main__":
    main()
