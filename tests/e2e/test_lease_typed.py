"""The lease configuration and the GUIDs, as people type them."""
import pytest
from harness.leases import Pool, members, opensm_files


def with_guids(work, guids):
    return Pool(work, opensm={**opensm_files(work, guids), "reload": ["true"]})


@pytest.mark.parametrize("word", ["0002c90300001233", "0x", "0x0000000000000000"])
def test_what_is_left_of_a_wrapped_guid_is_not_a_node_in_silence(work, word):
    pool = with_guids(work, f"n1 0x0002c90300001231\n{word}\n")
    assert f"guids:2: '{word}' looks like a GUID" in pool("acquire", "a", "--nodes", "n1").stderr


@pytest.mark.parametrize("space", ["\u00a0", "\u200b ", "\u202f", "\u3000"])
def test_an_unusual_space_separates_a_name_from_its_guid(work, space):
    pool = with_guids(work, f"deadbeef{space}0x0002c90300001231\n")
    assert pool("acquire", "a", "--nodes", "deadbeef").stderr == ""
    assert [list(ports) for ports in members(work).values()] == [[0x0002c90300001231]]


@pytest.mark.parametrize("settings, warning", [
    ({"lease": 7}, "lease: '7' has no unit, and is read as seconds"),
    ({"quarantine": 5}, "quarantine: '5' has no unit, and is read as seconds"),
    ({"pool": {"kind": "pkey", "range": "0100-0110"}}, "range: '0100-0110' is read as decimal"),
    ({"pool": {"kind": "pkey", "range": "1-9", "reserved": "0x0002,0004"}}, "is read as decimal"),
    ({"lease": 3600, "quarantine": "5s", "pool": {"kind": "pkey", "range": "100-0x0200"}}, ""),
])
def test_a_suspicious_number_is_warned_of(work, settings, warning):
    said = Pool(work, **settings)("acquire", "a").stderr
    assert warning in said and bool(said) == bool(warning)
