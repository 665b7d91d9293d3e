"""Raw HTTP peers, a server that records what it is sent, and Prometheus's text format."""
import json
import re
import resource
import socket
import sqlite3
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from harness import eventually


def connect(port):
    return socket.create_connection(("127.0.0.1", port), timeout=60)


def read_all(peer):
    """All that comes until the other end closes or resets the connection."""
    received = b""
    with suppress(ConnectionResetError):
        while data := peer.recv(1 << 16):
            received += data
    return received


def exchange(port, data):
    with connect(port) as peer:
        peer.sendall(data)
        with suppress(OSError):  # the other end may have hung up already
            peer.shutdown(socket.SHUT_WR)
        return read_all(peer)


@contextmanager
def idle_peers(port, count, greeting=b""):
    """Holds that many connections, each of which sends `greeting` and then nothing."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    with ExitStack() as stack:
        peers = [stack.enter_context(connect(port)) for _ in range(count)]
        for peer in peers:
            with suppress(ConnectionError):
                peer.sendall(greeting)
        yield peers


def series(text):
    """{(name, sorted labels): value} of a scrape, in which no series may be repeated."""
    rows = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", text, re.MULTILINE)
    found = {(name, tuple(sorted(re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', labels)))): float(value)
             for name, labels, value in rows}
    assert len(found) == len(rows)
    return found


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: str
    status: int
    peer_port: int


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        body = self.body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        status, headers, text = self.server.answer(self)
        self.server.seen.append(Seen(self.command, self.path, dict(self.headers), body, status,
                                     self.client_address[1]))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PUT = serve

    def log_message(self, *arguments):
        pass


class Recorder(ThreadingHTTPServer):
    """Notes each request in `seen`. Set `status`, or replace `answer`, to change its replies."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, tls=None, port=0):
        super().__init__(("127.0.0.1", port), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.seen = []
        self.status = 200
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def answer(self, request):
        return self.status, {}, "ok"

    def handle_error(self, request, address):
        """A client that hangs up is what many tests are about."""

    def taken(self):
        """The bodies that it accepted, as JSON."""
        return [json.loads(seen.body) for seen in self.seen if seen.status == 200]

    def await_taken(self, count):
        eventually(lambda: len(self.taken()) >= count)
        return self.taken()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


def seed_state(agent, key, value):
    """Sets a value in the journal of an agent that has run before, and is stopped."""
    with closing(sqlite3.connect(agent.state / "journal.db")) as journal, journal:
        journal.execute("REPLACE INTO state VALUES (?, ?)", (key, json.dumps(value)))
