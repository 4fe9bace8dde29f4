"""git's own HTTP backend on loopback. It wants a password, and makes a repository at a push."""

import base64
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.contract.sandboxes.providers import git


@contextmanager
def git_server(root, credentials):
    expected = f"Basic {base64.b64encode(credentials.encode()).decode()}"

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.headers["Authorization"] != expected:
                self.send_error(401)
                return
            path, _, query = self.path.partition("?")
            if query == "service=git-receive-pack":
                git(root, "init", "--bare", "--initial-branch=main", path.split("/")[1])
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": root,
                "GIT_HTTP_EXPORT_ALL": "1",
                "REMOTE_USER": "wakeline",
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            ran = subprocess.run(["git", "http-backend"], env=env, input=body, capture_output=True)
            self.send_response(404 if ran.stdout.startswith(b"Status: 404") else 200)
            self.flush_headers()
            self.wfile.write(ran.stdout)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    root.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/{{repository}}.git"
        finally:
            server.shutdown()
