import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest


@pytest.fixture
def jobs_file(tmp_path):
    """`jobs_file(text)` writes jobs.toml beside the folders inbox and out."""
    for name in ("inbox", "out"):
        (tmp_path / name).mkdir()

    def write(text):
        (tmp_path / "jobs.toml").write_text(text, encoding="utf-8")
        return tmp_path / "jobs.toml"

    return write


@pytest.fixture
def webhook():
    """Keeps what is posted to `url`, and answers with `statuses` in turn, then with 200."""
    hook = SimpleNamespace(received=[], statuses=[], open=threading.Event())
    hook.open.set()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            hook.received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            hook.open.wait(60)
            self.send_response(hook.statuses.pop(0) if hook.statuses else 200)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

        def log_message(self, *_arguments):
            pass

    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_arguments: None  # a run that was stopped has hung up
    hook.url = f"http://127.0.0.1:{server.server_port}/s3cret"
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    yield hook
    hook.open.set()
    server.shutdown()
    server.server_close()
