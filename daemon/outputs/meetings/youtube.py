"""YouTube Live's captions by HTTP POST."""

import re
from datetime import UTC, datetime
from typing import ClassVar

from captiond.daemon.outputs.meetings.meeting import Meeting, with_query
from captiond.daemon.outputs.meetings.posts import CaptionPost


class YouTube(Meeting):
    kind = "youtube"
    service = "YouTube"
    advice: ClassVar = dict.fromkeys(
        (400, 403), "Check that the stream is live and takes captions by POST, and copy its URL again."
    )
    _latest = 0.0

    def request(self, line: CaptionPost) -> tuple[str, str]:
        # YouTube places text by its time, so times must rise for lines to keep their order.
        self._latest = line.spoken = line.spoken if line.spoken >= self._latest else self._latest + 0.001
        stamp = datetime.fromtimestamp(line.spoken, UTC).replace(tzinfo=None).isoformat("T", "milliseconds")
        text = re.sub(r"<(?=br\b)", "< ", line.text, flags=re.IGNORECASE)  # Its one piece of markup.
        return with_query(self.url, seq=line.number), f"{stamp}\n{text}\n"
