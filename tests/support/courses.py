"""Courses on a running daemon or relay, as their students and lecturers reach them."""

from contextlib import asynccontextmanager
from urllib.parse import urlencode


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Course:
    """`course.get("/lectures")` asks as a student, and `course.send("POST", "/code")` as the lecturer."""

    def __init__(self, server, listed):
        self.server = server
        self.id, self.code, self.token, self.link = (
            listed[key] for key in ("course", "code", "token", "link")
        )

    async def get(self, path="", **query):
        return await self.server.get(f"v1/courses/{self.id}{path}", params={"code": self.code, **query})

    async def send(self, method, path="", **options):
        return await self.server.get(
            f"v1/courses/{self.id}{path}", method, headers=bearer(self.token), **options
        )

    async def edit(self, lecture, type, **fields):
        response = await self.send("POST", f"/lectures/{lecture}/edits", json={"type": type, **fields})
        return response.raise_for_status().json()

    async def texts(self):
        """Return the text of each lecture that a student can download, by the lecture's name."""
        return {
            one["name"]: " ".join((await self.get(f"/lectures/{one['id']}/transcript.txt")).text.split())
            for one in (await self.get("/lectures")).json()
        }

    @asynccontextmanager
    async def student(self, **query):
        query = urlencode({"code": self.code, **query})
        async with self.server.socket(f"v1/courses/{self.id}/captions?{query}") as viewer:
            await viewer.next("status")
            yield viewer

    def as_lecturer(self, room, socket):
        return self.server.socket(f"v1/rooms/{room}/{socket}", additional_headers=bearer(self.token))


async def courses_of(server):
    listed = (await server.get("v1/courses", headers=server.as_operator)).raise_for_status().json()
    return {one["course"]: Course(server, one) for one in listed}


async def give_lecture(console, course, name, *notes, end=True):
    """Type a lecture on a console, and return its id."""
    replies = [await console.command("start-lecture", name=name, course=course)]
    lecture = console.state["lecture"]["id"]
    replies += [await console.command("note", text=note) for note in notes]
    replies += [await console.command("end-lecture")] if end else []
    assert all(reply["ok"] for reply in replies), replies
    return lecture
