"""A journal that is emptied, deleted or cut is never forgotten in silence."""
import shutil

import pytest
from harness import PROJECT
from harness.agent import preload
from harness.damage import DAMAGE, alter, back_up, cut

WARNING = [("journal_damaged", "journal")]


def notes(agent):
    return [note for note in agent.status()["notes"] if "journal_damaged" in note]


def latch(agent):
    """Returns the last id."""
    back_up(agent.state)
    agent.cli("report", "disk", "--severity", "critical", "--message", "broken")
    return agent.events()[-1]["id"]


@pytest.mark.parametrize("how", DAMAGE)
def test_lost_latches_are_a_warning_until_it_is_cleared(agents, small, how):
    agent = agents(small, small.spec)
    last = latch(agent)
    agent.stop()
    DAMAGE[how](agent.state)
    for _ in range(2):
        shown = agent.restart().cli("status", status=1).stdout
        assert "journal_damaged" in shown and "reported disk" in shown
        assert agent.faults() == WARNING
        assert [e["kind"] for e in agent.events() if e["id"] > last] == [
            "journal_damaged", "finding_raised"]
    assert "the node is fit" in agent.cli("clear", "journal_damaged").stdout
    assert (agent.restart().faults(), notes(agent)) == ([], [])
    assert len(agent.events("finding_cleared", code="journal_damaged")) == 1


def test_emptying_every_file_of_the_folder_is_noticed(agents, small):
    agent = agents(small, small.spec)
    last = latch(agent)
    agent.stop()
    for file in agent.state.iterdir():
        file.write_bytes(b"")
    assert agent.start().faults() == WARNING
    assert agent.await_event("journal_damaged")["id"] > last


def test_a_first_start_on_a_full_disk_is_no_damage(agents, small, work):
    (work / "full").touch()
    agent = agents(small, small.spec,
                   env=preload("full", FULL_WHILE=work / "full", FULL_FOLDER=work / "agent0/state"))
    agent.stop()
    assert (agent.state / "journal.db").stat().st_size == 0
    (work / "full").unlink()
    assert (agent.start().faults(), notes(agent)) == ([], [])


def test_a_lost_last_id_is_told_once(agents, small):
    agent = agents(small, small.spec)
    latch(agent)
    agent.stop()
    alter(agent.state, "DELETE FROM sequence")
    agent.start().cli("clear", "journal_damaged")
    assert (agent.restart().faults(), notes(agent)) == ([("reported", "disk")], [])


def test_a_reboot_ends_the_warning(agents, small):
    agent = agents(small, small.spec)
    latch(agent)
    agent.stop()
    DAMAGE["emptied"](agent.state)
    assert agent.start().faults() == WARNING
    agent.stop()
    small.inject("reboot")
    assert (agent.start().faults(), notes(agent)) == ([], [])


def test_without_latches_it_is_only_a_note(agents, small):
    agent = agents(small, small.spec)
    agent.stop()
    DAMAGE["deleted"](agent.state)
    assert "journal_damaged" in agent.start().cli("status").stdout
    assert "was deleted" in agent.await_event("journal_damaged")["message"]


def test_another_row_that_is_cut_costs_no_latch(agents, small):
    agent = agents(small, small.spec)
    latch(agent)
    agent.cli("maintenance", "--for", "1h")
    agent.stop()
    cut("maintenance")(agent.state)
    assert agent.start().faults() == [("reported", "disk")]
    assert "'maintenance'" in notes(agent)[0]


@pytest.mark.parametrize("damage", [DAMAGE["emptied"], DAMAGE["overwritten"],
                                    lambda state: state.rename(state.with_name("moved"))],
                         ids=["emptied", "overwritten", "folder moved"])
def test_a_running_agent_notices_and_stores_its_state_again(agents, small, damage):
    agent = agents(small, small.spec)
    last = latch(agent)
    damage(agent.state)
    assert agent.await_event("journal_damaged")["id"] > last
    agent.await_sweeps(1)
    agent.kill()
    assert agent.start().faults() == [("reported", "disk")] and notes(agent)
    second = agents(small, start=False, args=["--state-dir", agent.state])
    assert "another agent" in second.refusal()


@pytest.mark.parametrize("how", ["emptied", "a row cut short"])
def test_damage_to_the_journal_of_an_older_version_is_noticed(agents, small, how):
    agent = agents(small, small.spec, start=False)
    shutil.copytree(PROJECT / "tests/data/v1/agent", agent.state)
    DAMAGE[how](agent.state)
    assert agent.start().faults() == WARNING


def test_a_diskless_node_starts_clean(agents, small):
    agent = agents(small, small.spec)
    latch(agent)
    agent.stop()
    shutil.rmtree(agent.state)
    small.inject("reboot")
    assert (agent.start().faults(), notes(agent), agent.events("journal_damaged")) == ([], [], [])


def test_a_start_that_fails_does_not_use_up_the_notice(agents, small):
    agent = agents(small, small.spec)
    latch(agent)
    agent.stop()
    DAMAGE["an older copy"](agent.state)
    failing = agents(small, start=False, args=["--state-dir", agent.state, "--listen", "no port"])
    assert "expected ADDR:PORT" in failing.refusal()
    assert agent.start().faults() == WARNING and notes(agent)
