"""A stand-in for the Hugging Face hub on loopback, which serves folders and fails on request."""

import hashlib
import json
import os
import re
import subprocess
import sys
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from huggingface_hub import constants, hf_api

from captiond.models.published import REVISIONS

MAIN = "a" * 40
_ROUTE = re.compile(r"(/api/models)?/([^/]+/[^/]+)(?:/(revision|tree|resolve)/([^/]+))?(?:/(.+))?")


class Hub(ThreadingHTTPServer):
    """Serves each repository's main branch, and its pinned revision.

    Attributes:
        folders: The files of each repository.
        faults: For each repository, what befalls its next requests for weights, in turn: "stall" or "drop"
            half way, "garble", "whole" (the range is ignored), or an HTTP status.
        pulls: For each repository, the author and the files of each pull request, by its number.
        revisions: Those that clients have asked for.
        sent: How many bytes of each file have gone out.
    """

    def __init__(self, home):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folders, self.faults, self.revisions, self.sent = {}, {}, set(), Counter()
        self.requests, self.stalled, self.closing = 0, threading.Event(), threading.Event()
        self.home, self.pulls = home, {}
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{self.server_port}",
            "HF_HOME": str(home / "huggingface"),
            "CAPTIOND_CACHE_DIR": str(home / "cache"),
        }

    def serve_this_process(self, monkeypatch):
        """The hub's client has read its variables already."""
        endpoint = self.env["HF_ENDPOINT"]
        monkeypatch.setattr(
            constants, "HUGGINGFACE_CO_URL_TEMPLATE", endpoint + "/{repo_id}/resolve/{revision}/{filename}"
        )
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(hf_api.api, "endpoint", endpoint)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", f"{self.env['HF_HOME']}/hub")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr("captiond.models.download._PAUSES_S", (0, 0))
        monkeypatch.setenv("CAPTIOND_CACHE_DIR", self.env["CAPTIOND_CACHE_DIR"])

    def start(self, *arguments, **options):
        """Run captiond with this hub, and with caches of its own."""
        command = [sys.executable, "-m", "captiond", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.env, text=True, **pipes, **options)

    def run(self, *arguments, **options):
        """The exit status, the output and the log."""
        process = self.start(*arguments, **options)
        output, log = process.communicate()
        assert "Traceback" not in log, log
        return process.returncode, output, log

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


@contextmanager
def serving(home):
    hub = Hub(home)
    threading.Thread(target=hub.serve_forever, args=[0.02], daemon=True).start()
    try:
        yield hub
    finally:
        hub.close()


@cache
def digest(path):
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256" if path.suffix == ".safetensors" else "sha1").hexdigest()


def _discussions(name, pulls):
    common = {"title": "", "status": "open", "isPullRequest": True, "createdAt": "2024-01-01T00:00:00.000Z"}
    common["repo"] = {"name": name, "type": "model"}
    listed = [common | {"num": number, "author": {"name": author}} for number, (author, _) in pulls.items()]
    return {"discussions": listed, "count": len(listed), "start": 0}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests += 1
        route = _ROUTE.fullmatch(self.path.partition("?")[0])
        api, name, kind, revision, filename = route.groups() if route else [None] * 5
        pulls = hub.pulls.get(name, {})
        commits = {None: MAIN, "main": MAIN} | {f"refs/pr/{number}": f"{number:040}" for number in pulls}
        self.commit = commits.get(revision and unquote(revision), revision)
        if name not in hub.folders or self.commit not in (*commits.values(), REVISIONS.get(name)):
            return self.reply({}, 404)
        if api and filename == "discussions":
            return self.reply(_discussions(name, pulls))
        hub.revisions.add(revision or "main")
        folder = pulls[int(self.commit)][1] if self.commit.isdigit() else hub.folders[name]
        files = sorted(folder.iterdir())
        if kind == "tree":
            return self.reply(
                [{"type": "file", "path": f.name, "size": f.stat().st_size, "oid": digest(f)} for f in files]
            )
        if api:
            return self.reply(
                {"id": name, "sha": self.commit, "siblings": [{"rfilename": f.name} for f in files]}
            )
        faults = hub.faults.get(name) if self.command == "GET" and filename.endswith(".safetensors") else None
        with suppress(ConnectionError):
            self.send_file(folder / filename, faults.pop(0) if faults else None)
        return None

    do_HEAD = do_GET

    def reply(self, content, status=200):
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def send_file(self, path, fault):
        if isinstance(fault, int):
            return self.reply({}, fault)
        size = path.stat().st_size
        start = 0 if fault == "whole" else int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(size - start))
        if start:
            self.send_header("Content-Range", f"bytes {start}-{size - 1}/{size}")
        self.send_header("ETag", digest(path))
        self.send_header("X-Repo-Commit", self.commit)
        self.end_headers()
        if self.command == "HEAD":
            return None
        count = (size - start) // 2 if fault in ("stall", "drop") else size - start
        self.server.sent[path.name] += count
        if fault == "garble":
            self.wfile.write(bytes(count))
        else:
            with path.open("rb") as file:
                self.connection.sendfile(file, start, count)
        if fault == "stall":
            self.server.stalled.set()
            self.server.closing.wait()
        return None

    def log_message(self, *_):
        pass
