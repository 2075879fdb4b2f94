"""`captiond devices`"""

import asyncio
import sys


def devices() -> None:
    """List the microphones. Give a name, or part of one, to `captiond serve --input`."""
    from captiond.daemon.audio.sources.capture import list_devices

    found = asyncio.run(list_devices())
    if not found:
        print("No microphone was found. Plug one in, or try `captiond demo`.", file=sys.stderr)
    width = max((len(device.name) for device in found), default=0)
    for device in found:
        channels = "1 channel" if device.channels == 1 else f"{device.channels} channels"
        default = "  (default: --input mic)" if device.default else ""
        print(f"{device.name:{width}}  {channels}, {device.rate} Hz{default}")
