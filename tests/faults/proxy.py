"""A TCP relay on loopback whose connections can be cut."""

import socket
import time
from contextlib import suppress
from threading import Thread


class Proxy:
    def __init__(self, port):
        self._target = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._sockets = []
        self._down_until = 0
        self.port = self._listener.getsockname()[1]
        Thread(target=self._accept, daemon=True).start()

    def cut(self, seconds):
        """Drops every connection, and new ones for a while."""
        self._down_until = time.monotonic() + seconds
        for each in list(self._sockets):
            _drop(each)

    def close(self):
        _drop(self._listener)
        self.cut(0)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                if time.monotonic() < self._down_until:
                    _drop(client)
                    continue
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for ends in ((client, server), (server, client)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    Thread(target=_relay, args=ends, daemon=True).start()


def _relay(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _drop(sink)


def _drop(each):
    with suppress(OSError):
        each.shutdown(socket.SHUT_RDWR)
    each.close()
