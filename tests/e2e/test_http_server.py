"""The HTTP server by itself, against peers that are good, broken, slow and many."""
import http.client
import itertools
import json
import os
import re
import resource
import shutil
import socket
import ssl
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from harness import BUILD, RELEASE, Process, eventually, run
from harness.agent import UnixConnection
from harness.tls import Authority
from harness.web import connect, idle_peers, exchange, read_all

SERVE = BUILD / "tests/http_serve"
MIB = 1 << 20
LARGE = b"".join(b"%09d\n" % i for i in range(600000))


@pytest.fixture
def serve(background):
    def start(*argv):
        server = background(SERVE, *argv)
        server.port = int(eventually(lambda: re.search(r"port (\d+)\n", server.log))[1])
        return server

    return start


def dial(server, tls=None, host="127.0.0.1"):
    if tls:
        return http.client.HTTPSConnection(host, server.port, timeout=60, context=tls)
    return http.client.HTTPConnection(host, server.port, timeout=60)


def ask(connection, path, body=None, method=None, **headers):
    connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read()


def once(connection, *request, **options):
    with closing(connection):
        return ask(connection, *request, **options)


def who(connection, path="/who", **headers):
    return json.loads(once(connection, path, **headers)[1])


def wakeups(server):
    """Grows with each turn of its loop that slept; and the CPU time, in ticks."""
    status = Path(f"/proc/{server.pid}/status").read_text()
    stat = Path(f"/proc/{server.pid}/stat").read_text().split()
    sleeps = re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", status)[1]
    return int(sleeps), int(stat[13]) + int(stat[14])


def test_one_connection_serves_every_kind_of_request(serve):
    with closing(dial(serve())) as connection:
        assert ask(connection, "/echo", b"a\0b") == (200, b"a\0b")
        first = connection.sock
        assert ask(connection, "/echo", iter([b"chun", b"ked"])) == (200, b"chunked")
        assert ask(connection, "/large", method="HEAD") == (200, b"")
        assert ask(connection, "/large") == (200, LARGE)
        assert ask(connection, "/later") == (200, b"later")
        assert ask(connection, "/who/") == (404, b'{"error":"no such path: /who/"}\n')
        assert ask(connection, "/who", b"") == (
            405, b'{"error":"/who takes GET, HEAD, not POST"}\n')
        assert connection.sock is first


def test_pipelined_requests_are_answered_in_order(serve):
    paths = ["/later", "/nothing", "/who"] * 3
    requests = "".join(f"GET {path} HTTP/1.1\r\n\r\n" for path in paths)
    replies = exchange(serve().port, requests.encode()).decode()
    assert re.findall("later|nothing|loopback", replies) == ["later", "nothing", "loopback"] * 3


def test_continue_is_sent_only_for_a_body_that_fits(serve):
    head = (b"POST /echo HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close\r\n"
            b"Content-Length: %d\r\n\r\n")
    server = serve()
    with connect(server.port) as peer:
        peer.sendall(head % 2)
        assert peer.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        peer.sendall(b"hi")
        assert read_all(peer).endswith(b"\r\n\r\nhi")
    assert exchange(server.port, head % (MIB + 1)).startswith(b"HTTP/1.1 413")


def test_the_limit_is_exact_and_its_refusal_reaches_a_peer_that_keeps_sending(serve):
    server = serve()
    assert once(dial(server), "/size", bytes(MIB)) == (200, b"%d\n" % MIB)
    for body in bytes(MIB + 1), bytes(30 * MIB), iter([bytes(MIB), b"x"]):
        status, text = once(dial(server), "/size", body)
        assert status == 413 and b"1048576" in text


def test_it_knows_who_asks(serve, work):
    server = serve("--socket", work / "socket", "--listen", ":0")
    assert who(UnixConnection(work / "socket"))["uid"] == os.getuid()
    assert who(dial(server), "/who?q=a%26b+c", Authorization="bearer secret") == {
        "uid": None, "loopback": True, "tls": False, "certified": False, "token": True,
        "q": "a&b c"}
    for wrong in "Bearer secre", "Bearer secrets", "Bearer ", "Basic secret":
        assert not who(dial(server), Authorization=wrong)["token"]


def test_ipv6_listens_where_the_machine_has_it(serve):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        assert "cannot listen on [::1]:0" in run(SERVE, "--listen", "[::1]:0", status=3).stderr
    else:
        assert who(dial(serve("--listen", "[::1]:0"), host="::1"))["loopback"]


@pytest.mark.parametrize("address", ["19315", "127.0.0.1", "127.0.0.1:65536", "::1:80", "[::1:80"])
def test_a_bad_address_is_explained(address):
    assert "expected ADDR:PORT" in run(SERVE, "--listen", address, status=3).stderr


def test_only_a_stale_socket_is_replaced(serve, work):
    path = work / "socket"
    first = serve("--socket", path)
    assert "in use" in run(SERVE, "--socket", path, status=3).stderr
    assert who(UnixConnection(path))
    first.kill()
    serve("--socket", path).stop()
    assert not path.exists()
    path.write_text("precious")
    assert "not a socket" in run(SERVE, "--socket", path, status=3).stderr
    assert path.read_text() == "precious"


def test_dripping_does_not_move_the_deadline(serve):
    with connect(serve("--timeout", "300ms").port) as peer, pytest.raises(ConnectionError):
        peer.sendall(b"GET /who HTTP/1.1\r\nA: ")
        for _ in range(3000):
            peer.sendall(b"a")
            time.sleep(0.02)


def test_a_peer_may_leave_before_its_reply(serve):
    server = serve()
    for path in b"/later", b"/large":
        with connect(server.port) as peer:
            peer.sendall(b"GET %b HTTP/1.1\r\n\r\n" % path)
    assert once(dial(server), "/later") == (200, b"later")


def test_without_descriptors_it_serves_and_does_not_spin(serve):
    server = serve("--timeout", "1h")
    used = len(os.listdir(f"/proc/{server.pid}/fd"))
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (3, 1024))
    with idle_peers(server.port, 100):
        eventually(lambda: "Too many open files" in server.log)
        turns, ticks = wakeups(server)
        eventually(lambda: wakeups(server)[0] > turns + 20)
        assert wakeups(server)[1] - ticks < 20
        resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (used + 8, 1024))
        assert eventually(lambda: who(dial(server)))["loopback"]
    assert server.log.count("Too many open files") == 1
    resource.prlimit(server.pid, resource.RLIMIT_NOFILE, (1024, 1024))


def test_a_burst_of_large_requests_loses_none(serve):
    server = serve()
    with ThreadPoolExecutor(24) as pool:
        replies = list(pool.map(lambda _: once(dial(server), "/size", bytes(MIB)), range(24)))
    assert replies == [(200, b"%d\n" % MIB)] * 24


def test_stalled_uploads_make_way(serve):
    server = serve("--timeout", "1h")
    most = b"POST /size HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % MIB + bytes(MIB - 1)
    with idle_peers(server.port, 7, most) as stalled:
        assert who(dial(server))["loopback"]
        assert once(dial(server), "/size", bytes(MIB))[0] == 200
        for peer in stalled:
            peer.setblocking(False)
        eventually(lambda: once(dial(server), "/size", bytes(MIB)) and any(map(is_closed, stalled)))


def is_closed(peer):
    try:
        return peer.recv(1) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def test_replies_that_nobody_takes_are_not_hoarded(serve):
    server = serve("--timeout", "1h")
    with idle_peers(server.port, 20,
                    b"GET /large HTTP/1.1\r\nConnection: close\r\n\r\n") as stalled:
        assert once(dial(server), "/large") == (200, LARGE)
        assert not all(read_all(peer).endswith(LARGE) for peer in stalled)


def test_tls_tells_certified_clients_from_others(serve, pki, work):
    server = serve("--cert", pki.server.cert, "--key", pki.server.key, "--client-ca", pki.ca)
    assert who(dial(server, pki.context(pki.client)))["certified"]
    anonymous = who(dial(server, pki.context()))
    assert anonymous["tls"] and not anonymous["certified"]
    for stranger in Authority(work / "other").client, pki.server:
        with pytest.raises(OSError):
            who(dial(server, pki.context(stranger)))
    assert b"HTTP" not in exchange(server.port, b"GET /who HTTP/1.1\r\n\r\n")
    with closing(dial(server, pki.context())) as connection:
        assert ask(connection, "/large") == (200, LARGE)
        assert ask(connection, "/echo", LARGE[:MIB]) == (200, LARGE[:MIB])


def test_a_new_certificate_drops_no_request_and_a_bad_one_changes_nothing(serve, pki, work):
    cert, key = shutil.copy(pki.server.cert, work), shutil.copy(pki.server.key, work)
    server = serve("--cert", cert, "--key", key)
    renewed = pki.issue("renewed")

    def name():
        with closing(dial(server, pki.context())) as connection:
            try:
                assert ask(connection, "/who")[0] == 200
            except (OSError, ssl.SSLError) as error:
                raise RuntimeError("a request was dropped") from error
            return connection.sock.getpeercert()["subject"][0][0][1]

    with closing(dial(server, pki.context())) as old:
        ask(old, "/who")
        shutil.copy(renewed.cert, cert)
        eventually(lambda: name() and "last good certificate" in server.log, every=0.1)
        assert name() == "test-ca-server"
        shutil.copy(renewed.key, key)
        eventually(lambda: name() == "renewed", every=0.1)
        assert ask(old, "/who")[0] == 200


def test_when_an_allocation_fails_the_reply_is_whole_or_none_and_it_goes_on(work):
    request = b"POST /echo?a=b HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n"
    gate = work / "gate"
    for at in itertools.count(1):
        env = {"LD_PRELOAD": str(RELEASE / "tests/failing.so"), "FAIL_KIND": "alloc",
               "FAIL_AT": str(at), "FAIL_WHILE": str(gate),
               "FAIL_REPORT": str(work / f"fired{at}")}
        with Process([RELEASE / "tests/http_serve"], work / f"log{at}", env) as server:
            port = int(eventually(lambda: re.search(r"port (\d+)\n", server.log))[1])
            gate.touch()
            with suppress(ConnectionError):
                reply = exchange(port, request)
                assert reply[:12] in (b"", b"HTTP/1.1 500") or reply.endswith(b"\r\n\r\nhi")
            gate.unlink()
            assert exchange(port, request).endswith(b"\r\n\r\nhi")
        if not (work / f"fired{at}").exists():
            break
    assert at > 10
