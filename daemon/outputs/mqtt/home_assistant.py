"""Home Assistant's discovery of a room's health. It keeps every state for days, so it gets no caption."""

from collections.abc import Iterator
from importlib.metadata import version

import msgspec

from captiond.daemon.feed.feed import Feed
from captiond.daemon.outputs.types import OutputRoom

_EXPIRES_S = 15
_PROBLEM = "{{ 'ON' if value_json.state in ['no-audio', 'lagging', 'offline'] else 'OFF' }}"


def discovery(root: str, feed: Feed) -> Iterator[tuple[str, bytes]]:
    """Yield the topic and the retained message of each entity of the room whose topics begin with `root`."""
    status = {"state_topic": f"{root}/status"}
    entities: dict[tuple[str, str], dict[str, object]] = {
        ("sensor", "state"): {
            **status,
            "value_template": "{{ value_json.state }}",
            "json_attributes_topic": f"{root}/status",
        },
        ("binary_sensor", "problem"): {**status, "value_template": _PROBLEM, "device_class": "problem"},
        ("sensor", "delay"): {
            "state_topic": f"{root}/health",
            "value_template": "{{ value_json.delay }}",
            "device_class": "duration",
            "state_class": "measurement",
            "unit_of_measurement": "s",
            "expire_after": _EXPIRES_S,
        },
    }
    device = {"identifiers": [root], "name": f"Captions: {feed.title}", "sw_version": version("captiond")}
    node = feed.room.replace(".", "-dot-")  # Its topics allow no dot.
    for (component, name), config in entities.items():
        config |= {"name": name.capitalize(), "unique_id": f"{root}/{name}", "device": device}
        yield f"homeassistant/{component}/{node}/captiond_{name}/config", msgspec.json.encode(config)


def health(room: OutputRoom) -> bytes:
    return msgspec.json.encode({"type": "health", "delay": round(room.delay_s, 2)})
