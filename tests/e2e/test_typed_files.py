"""A suspicious file still starts the programs, and each of them says what it made of it."""
from pathlib import Path

import pytest
from harness import BUILD, Process, check, eventually, faults, ripstop, run
from harness.agent import Agent


def firmware_spec(work, rule):
    (work / "spec.yaml").write_text(
        f"groups:\n  compute:\n    ports: mlx5_0\n    firmware: {rule}\n")
    return work / "spec.yaml"


@pytest.mark.parametrize("rule, allowed", [
    ("!= {0}", False), ("!={0}", False), ('"!= {0}"', False), ("!= 1.0.0", True),
    ('["!=1.0", "!={0}"]', False), ('["!=1.0", "!=2.0"]', True), ('[">=1.0", "!={0}"]', False),
    ('["<1.0", "!=2.0"]', False), ('"!={1}.*"', False)])
def test_a_version_can_be_excluded(small, work, rule, allowed):
    version = (Path(small) / "sys/class/infiniband/mlx5_0/fw_ver").read_text().strip()
    report = check(small, firmware_spec(work, rule.format(version, version.split(".")[0])))
    assert [code for code, _ in faults(report)] == ([] if allowed else ["firmware_mismatch"])


@pytest.mark.parametrize("rule, words", [
    ("!28.41.1000", "spec.yaml:4: firmware: YAML takes '!28.41.1000' for a tag"),
    ("", "spec.yaml:4: firmware: has no value")])
def test_every_reader_of_a_suspicious_spec_warns(agents, small, work, rule, words):
    spec = firmware_spec(work, rule)
    assert words in ripstop("spec", "validate", spec).stderr
    assert words in ripstop("check", "--root", small, "--spec", spec).stderr
    agent = agents(small, spec.read_text())
    assert words in agent.log and words in agent.cli("status").stdout


def test_a_suspicious_config_starts_the_agent_and_keeps_its_history(small, work):
    agent = Agent(work / "agent", small)
    argv = agent.argv()
    agent.config_file.write_text("tls:\n#  cert: x\njournal: {max_age: 3M}\nread_timeout: 1M\n"
                                 "spec_url:\ntoken_file: null\n")
    expected = ["1: tls: has no value, so TCP is served without TLS",
                "3: max_age: '3M' could be minutes or months, and is read as 90d",
                "4: read_timeout: '1M' is read as minutes", "5: spec_url: has no value"]
    with Process(argv, agent.log_file) as agent.process:
        agent.await_ready()
        eventually(lambda: all(words in agent.log for words in expected))
        assert "had 4 suspicious values" in agent.cli("status").stdout
    checked = run(BUILD / "ripstopd", *argv[1:], "--check-config")
    assert all(words in checked.stderr for words in expected)


@pytest.mark.parametrize("when, applies, words", [
    ("\n    partition: debug,test", True, ""), ("\n    partition: test\u00a0", True, ""),
    ("", True, "when: has no value, so the rule applies to every job"),
    ("\n    partition: debug|test", False, "'debug|test' is an unlikely name"),
    ("\n    partition: \u201ctest\u201d", False, "curly quotes")])
def test_a_job_rule_fits_as_it_was_meant_or_is_warned_of(work, when, applies, words):
    (work / "jobs.yaml").write_text(f"env:\n- set: {{ONLY_HERE: 1}}\n  when:{when}\n")
    done = ripstop("env", "--policy", work / "jobs.yaml", "--partition", "test")
    assert ("ONLY_HERE" in done.stdout) == applies
    assert words in done.stderr and bool(words) == bool(done.stderr)
