"""A reader's page whose caption socket the test writes to, for events at exactly the right moment."""

import json
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.async_api import expect

from captiond.protocol import Final, Hello, Lecture, Status, encode
from tests.clients.web.classroom import downloaded

LECTURE = Lecture("0123456789ab", "Heat", "2026-01-05T09:00:00Z", 1)


class Script:
    """`languages` has what each of the page's connections asked for."""

    def __init__(self, **hello):
        self.hello = hello
        self.seq = 0
        self.languages = []

    async def open(self, lesson, query=None, **options):
        self.page = await lesson.open("about:blank", **options)
        await self.page.clock.install()
        await self.page.route_web_socket("**/captions*", self._greet)
        await self.page.goto(f"{lesson.daemon.url}?{urlencode({'room': 'main', **(query or {})})}")
        await expect(self.page.locator("#state")).to_have_text("Live")
        return self.page

    def send(self, *events):
        for event in events:
            self._socket.send(json.dumps(event) if isinstance(event, dict) else encode(event).decode())

    def say(self, *texts, language="en", **fields):
        for text in texts:
            self.seq += 1
            self.send(
                Final(self.seq, text, 3 * self.seq, 3 * self.seq + 2, 1, (), language=language, **fields)
            )

    def begin(self, text, **fields):
        self.send({"type": "partial", "seq": self.seq + 1, "text": text, "stable": len(text), **fields})

    def _greet(self, socket):
        self._socket = socket
        self.languages.append(parse_qs(urlsplit(socket.url).query).get("language", [None])[0])
        about = {"last_seq": self.seq, "lecture": LECTURE, "language": "en", "feedback": True} | self.hello
        self.send(Hello(1, "main", "session", "listening", **about), Status("listening"))


async def written_by(page, format):
    """Return the name and the text of a download that the page has to write itself."""
    await page.route("**/transcript.*", lambda route: route.abort())
    return await downloaded(page, f".{format}")


def announced(page):
    return page.locator("#announcer p")
