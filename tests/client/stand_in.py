"""A server that gives the answers that a real one gives rarely, or will give in a later version."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple


class Heard(NamedTuple):
    method: str
    target: str
    headers: Any
    body: bytes
    port: int  # the client's


def answer(value, status=200, **headers):
    body = value if isinstance(value, bytes) else json.dumps(value).encode()
    return status, {name.replace("_", "-"): text for name, text in headers.items()}, body


def problem(status, code="refused", **headers):
    return answer({"code": code, "detail": f"It is {code}."}, status, **headers)


def stream(*frames, then=b""):
    lines = (f"data: {json.dumps(frame, ensure_ascii=False)}\n\n".encode() for frame in frames)
    return answer(b"".join(lines) + then, Content_Type="text/event-stream")


class StandIn(ThreadingHTTPServer):
    """Gives `answers` in order, and then 404s. One may be a function, and None hangs up."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.answers, self.heard = [], []
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        heard = Heard(self.command, self.path, self.headers, body, self.client_address[1])
        self.server.heard.append(heard)
        given = self.server.answers.pop(0) if self.server.answers else problem(404)
        if (given := given(heard) if callable(given) else given) is None:
            self.close_connection = True
            return
        status, headers, body = given
        self.send_response_only(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET
