"""ripstopd --check-config, and what a reload says of the config file."""
import os
import signal

import pytest
from harness import eventually, run


def check_config(agent, status=0):
    return run(*agent.argv(), "--check-config", env=agent.env, status=status)


@pytest.mark.parametrize("config, words", [
    ({"lisen": "none"}, "did you mean 'listen'"),
    ({"intervals": {"state": "soon"}}, "soon"),
    ({"token_file": "/nonexistent/token"}, "/nonexistent/token"),
    ({"tls": {"cert": "/nonexistent/cert", "key": "/nonexistent/key"}}, "/nonexistent/"),
    ({"alarms": {"to": [{"webhook": "127.0.0.1"}]}}, "expected a URL"),
    ({"push": {"every": "1m"}}, "expected url"),
    ({"watches": {"per_usr": 1}}, "per_user"),
    ({"checks": [{"name": "a", "command": ["true"]}] * 2}, "another check"),
    ({"enforce": {"holddown": "1m"}}, "hold_down"),
    ({"slurm": {"on_stall": "kill"}}, "requeue"),
    ({"kubernetes": {"taint": True, "node": "a", "kubeconfig": "/nonexistent/kube"}},
     "/nonexistent/kube"),
])
def test_it_refuses_what_a_start_refuses_in_the_same_words(agents, small, config, words):
    agent = agents(small, small.spec, config, start=False)
    message = check_config(agent, 3).stderr
    assert words in message and not agent.state.exists()
    assert message in agent.refusal()


@pytest.mark.parametrize("flags, words", [(["--listen", "19315"], "expected ADDR:PORT"),
                                          (["--root", "/nonexistent"], "root folder"),
                                          (["--state-dir", "FILE"], "a file is in the way"),
                                          (["--state-dir", "FILE/state"], "a file is in the way"),
                                          (["--socket", "FILE"], "is not a socket"),
                                          (["--socket", "FILE/socket"], "Not a directory"),
                                          (["--socket", "FILE" + "x" * 108], "1 to 107 bytes")])
def test_it_checks_the_flags_too(agents, small, work, flags, words):
    (work / "file").touch()
    flags = [flag.replace("FILE", str(work / "file")) for flag in flags]
    agent = agents(small, args=flags, start=False)
    assert words in check_config(agent, 3).stderr
    assert agent.refusal()


@pytest.mark.parametrize("enforce, words", [
    ({"max_out": 0.2}, "max_out: is read as 0.2%"),
    ({"max_out_broken": 5}, "max_out_broken: is read as 5%"),
    ({"return_check": "/bin/true --quick"}, "cannot run /bin/true --quick (No such file"),
    ({"max_out": "20%", "max_out_broken": 0, "return_check": ["/bin/true"]}, ""),
])
def test_it_warns_of_limits_and_checks_that_were_hardly_meant(agents, small, enforce, words):
    warnings = check_config(agents(small, small.spec, {"enforce": enforce}, start=False)).stderr
    assert words in warnings and bool(warnings) == bool(words)


def test_it_has_no_side_effect_and_runs_beside_an_agent(agents, small, work):
    config = {"checks": [{"name": "touch", "command": ["touch", work / "ran"]}]}
    agent = agents(small, small.spec, config, start=False)
    done = check_config(agent)
    assert (done.stdout, done.stderr) == (f"{agent.config_file}: valid\n", "")
    assert not any(path.exists() for path in (agent.state, agent.socket.parent, work / "ran"))
    agent.start()
    check_config(agent)
    assert agent.events() == [] and agent.get("/v1/verdict", tcp=True)["verdict"] == "fit"


def test_what_would_not_stop_a_start_is_a_warning(agents, small):
    agent = agents(small, "grups: {}\n", start=False)
    argv = agent.argv()
    agent.config_file.write_text("tls:\n")
    warnings = run(*argv, "--check-config").stderr
    assert "ripstopd.yaml:1: tls" in warnings and "did you mean 'groups'" in warnings


def test_a_reload_shows_a_changed_or_broken_config_until_it_is_fixed(agents, small):
    agent = agents(small, small.spec, {"enforce": {"hold_down": "1m"}})
    original = agent.config_file.read_text()

    def reload(text, changed, refused):
        agent.config_file.write_text(text)
        os.kill(agent.pid, signal.SIGHUP)
        eventually(lambda: (config := agent.status()["config"])["changed"] == changed and
                   bool(config["refused"]) == refused)
        assert agent.metric("ripstop_config_refused") == refused
        assert agent.metric("ripstop_config_changed") == bool(changed)
        return agent.cli("status").stdout

    assert "takes a restart of ripstopd: enforce.hold_down" in reload(
        original.replace('"1m"', '"2m"'), ["enforce.hold_down"], False)
    shown = reload(original.replace('"intervals"', '"intervalls"'), [], True)
    assert "the next start would fail" in shown and "did you mean 'intervals'" in shown
    reload(original, [], False)
    secret = original.replace("{", '{"alarms": {"to": [{"webhook": "htps://chat/secret"}]},', 1)
    assert "secret" not in reload(secret, [], True)
    assert "ripstopd.yaml" not in reload(f"# only a comment is new\n{original}", [], False)
    assert [e["kind"] for e in agent.events()] == ["config_changed"] + ["config_refused"] * 2
