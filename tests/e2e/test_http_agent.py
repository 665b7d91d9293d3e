"""Bad HTTP input against the real agent."""
import shutil

import pytest
from harness import eventually
from harness.web import idle_peers, exchange

PUT = b"PUT /v1/spec HTTP/1.1\r\nContent-Length: %d\r\n\r\n"
SPEC = "groups: {compute: {ports: [mlx5_0, mlx5_1]}}\n"


def test_oversized_malformed_and_unauthorised_requests_change_nothing(agents, small, work):
    (work / "token").write_text("secret\n")
    agent = agents(small, config={"token_file": work / "token"})
    allowed = {"tcp": True, "headers": {"Authorization": "Bearer secret"}}
    for options in {}, allowed:
        assert agent.request("PUT", "/v1/spec", "#" * (20 << 20), **options).status == 413
        assert agent.request("PUT", "/v1/spec", "groups: [", **options).status == 400
    for junk in b"hello\r\n\r\n", b"\0" * 100, PUT % -1:
        assert exchange(agent.port, junk).startswith(b"HTTP/1.1 400 ")
    for headers in {}, {"Authorization": "Bearer wrong"}:
        reply = agent.request("PUT", "/v1/spec", SPEC, tcp=True, headers=headers)
        assert (reply.status, reply.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert agents(small).request("PUT", "/v1/spec", SPEC, **allowed).status == 403
    assert not (agent.state / "pushed.yaml").exists()
    agent.call("PUT", "/v1/spec", SPEC, **allowed)


@pytest.mark.parametrize("descriptors", [1024, 128])
def test_a_thousand_idle_or_slow_connections_keep_nothing_out(agents, small, descriptors):
    agent = agents(small, SPEC, prefix=["prlimit", f"--nofile={descriptors}"])
    with idle_peers(agent.port, 400), idle_peers(agent.port, 300, b"GET /metrics HTTP/1.1\r\nHo"), \
            idle_peers(agent.port, 300, PUT % 99999 + b"v") as last:
        assert 'ripstop_verdict{verdict="fit"} 1' in agent.request("GET", "/metrics", tcp=True).text
        # It did not get in by outlasting the idle peers: they remain, and the node is still read.
        last[-1].setblocking(False)
        with pytest.raises(BlockingIOError):
            last[-1].recv(1)
        small.inject("link-down", "mlx5_0")
        agent.await_verdict("unfit")


def test_a_broken_certificate_never_means_plain_text(agents, small, pki, work):
    cert, key = work / "cert", work / "key"
    agent = agents(small, config={"tls": {"cert": cert, "key": key}}, start=False)
    assert "No such file" in agent.refusal()
    shutil.copy(pki.server.cert, cert)
    shutil.copy(pki.client.key, key)
    assert f"{key}: expected the TLS certificate's key" in agent.refusal()
    shutil.copy(pki.server.key, key)
    agent.start()
    cert.write_text("junk")
    eventually(lambda: agent.get("/v1/verdict", tls=pki.context()) and "last good" in agent.log)
    assert b"HTTP" not in exchange(agent.port, b"GET /healthz HTTP/1.1\r\n\r\n")
    assert agent.get("/v1/verdict", tls=pki.context())["verdict"] == "fit"
