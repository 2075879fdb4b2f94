"""Stand-ins for Zoom, Teams and YouTube on loopback, written from the vendors' descriptions."""

import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qs

SECRET = "s3cr3t"
# With characters that a careless client would encode again or put in another order.
TARGETS = {
    "zoom": f"/closedcaption?id=2006&ns=GZHkEA==&expire=86400&spparams=id%2Cns%2Cexpire&signature={SECRET}",
    "teams": f"/cartcaption?meetingid=%7b%22tId%22%3a%2272f2%22%7d&token={SECRET}",
    "youtube": f"/closedcaption?cid={SECRET}",
}
_ADDED = {"zoom": r"&seq=\d+&lang=[a-z]{2}-[A-Z]{2}", "teams": "", "youtube": r"&seq=\d+"}
_YOUTUBE_BODY = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}\n[^\n]+\n"


class Service(ThreadingHTTPServer):
    """`tried` has every post and `taken` those accepted. `answer` is a status, or "hang" or "hang up"."""

    def __init__(self, kind, last_seq=0, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.kind, self.last_seq, self.answer = kind, last_seq, 200
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}{TARGETS[kind]}"
        self.tried, self.taken = [], []
        self.limit = None  # With this many posts taken, it answers 503.
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def texts(self):
        return [post.body.splitlines()[-1] for post in self.taken]

    def judge(self, target, content_type, body):
        if not re.fullmatch(re.escape(TARGETS[self.kind]) + _ADDED[self.kind], target):
            return 403
        too_long = self.kind == "teams" and len(body) > 120
        untimed = self.kind == "youtube" and not re.fullmatch(_YOUTUBE_BODY, body)
        if len(self.taken) == self.limit:
            return 503
        return 400 if content_type != "text/plain" or too_long or untimed else self.answer


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        known = self.server.kind == "zoom" and self.path == TARGETS["zoom"].replace("?", "/seq?")
        self.reply(200 if known else 405, str(self.server.last_seq))

    def do_POST(self):
        service, body = self.server, self.rfile.read(int(self.headers["Content-Length"])).decode()
        query = parse_qs(self.path.partition("?")[2])
        post = SimpleNamespace(body=body, seq=int(query.get("seq", [0])[0]), lang=query.get("lang"))
        answer = service.judge(self.path, self.headers["Content-Type"], body)
        service.tried.append(post)
        if answer == 200:
            service.last_seq = post.seq
            service.taken.append(post)
        if answer == "hang":
            service.closing.wait()
        self.close_connection = isinstance(answer, str)
        if not self.close_connection:
            self.reply(answer, f"about {self.path}")

    def reply(self, status, text):
        self.send_response(status)
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
