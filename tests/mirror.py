"""A Maven repository on loopback."""

import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread


@contextmanager
def maven_mirror(folder, delay=0):
    """Serves the files in a folder by their names alone. Gives its URL and the paths asked for."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            file = folder / self.path.rpartition("/")[2]
            with suppress(ConnectionError):
                if not file.exists():
                    return self.send_error(404)
                self.send_response(200)
                self.send_header("Content-Length", str(file.stat().st_size))
                self.end_headers()
                time.sleep(delay)
                self.wfile.write(file.read_bytes())
            return None

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/maven", asked
        finally:
            server.shutdown()
