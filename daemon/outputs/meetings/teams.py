"""Microsoft Teams' CART captions."""

from typing import ClassVar

from captiond.daemon.outputs.meetings.meeting import Meeting
from captiond.daemon.outputs.meetings.posts import CaptionPost


class Teams(Meeting):
    kind = "teams"
    service = "Teams"
    advice: ClassVar = {
        400: "Copy the whole CART link again.",
        401: "The link has expired; make a new CART link in Teams.",
        404: "Start the meeting, and turn on its captions.",
    }
    hopeless = (400, 401)

    def request(self, line: CaptionPost) -> tuple[str, str]:
        return self.url, line.text
