"""Thousands of loopback addresses that answer as agents do, from one thread."""
import resource
import selectors
import socket
import threading
from contextlib import ExitStack, suppress

from harness import free_port


def read_request(peer):
    """Its path and its body."""
    with peer.makefile("rb") as stream:
        if not (first := stream.readline().split()):
            raise ConnectionResetError
        length = 0
        while line := stream.readline().strip().lower():
            if line.startswith(b"content-length:"):
                length = int(line.split(b":")[1])
        return first[1].decode(), stream.read(length)


class FakeAgents:
    """
    `with FakeAgents(count, answer)`: `answer(index)` gives the body for `addresses[index]`. With
    `with_request` it is called as `answer(index, path, body)`.
    """

    def __init__(self, count, answer, with_request=False):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
        port = free_port()
        self.ends = [(f"127.77.{i // 250}.{i % 250 + 1}", port) for i in range(count)]
        self.addresses = [f"{host}:{port}" for host, _ in self.ends]
        self.answer, self.over = answer, threading.Event()
        self.with_request = with_request
        self.stack = ExitStack()

    def __enter__(self):
        selector = self.stack.enter_context(selectors.DefaultSelector())
        for index, end in enumerate(self.ends):
            selector.register(self.stack.enter_context(socket.create_server(end)),
                              selectors.EVENT_READ, index)
        self.thread = threading.Thread(target=self.serve, args=(selector,), daemon=True)
        self.thread.start()
        return self

    def serve(self, selector):
        while not self.over.is_set():
            for key, _ in selector.select(0.1):
                with key.fileobj.accept()[0] as peer, suppress(OSError):
                    request = read_request(peer)
                    body = self.answer(key.data, *request if self.with_request else ())
                    peer.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
                                 b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def __exit__(self, *exception):
        self.over.set()
        self.thread.join()
        self.stack.close()
