"""
584 real faults of 400 GPU servers, from stepfun-ai/InfiniteHBD-Trace (Shou and others, arXiv
2502.03885). It names a fault's node and class, but not its part, so a class stands for one part.
"""
import gzip
import json
from collections import defaultdict
from dataclasses import dataclass

from harness import shared

SERVERS = 400  # those without a fault are not in the file


@dataclass
class Fault:
    node: str
    part: str
    hardware: bool
    start: float  # in days
    end: float


def read_trace():
    return json.loads(gzip.decompress(shared("recorded/fault-trace.json.gz").read_bytes()))


def read_faults():
    """In the order of their starts."""
    faults, waiting = [], defaultdict(list)
    for entry in read_trace():
        node, kind, day = entry["node_id"], entry["fault_type"], entry["event_time"]
        same = waiting[node, kind["Class"], kind["Desc"]]
        if entry["event_type"] == "fault_start":
            faults.append(Fault(node, kind["Class"], kind["Level"] == "Hardware Failure", day, day))
            same.append(faults[-1])
        else:
            same.pop(0).end = day
    assert not any(waiting.values())
    return faults


def joined(spans):
    """Spans that overlap or touch become one."""
    result = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def outages_by(key, faults):
    spans = defaultdict(list)
    for fault in faults:
        spans[key(fault)].append((fault.start, fault.end))
    return {name: joined(each) for name, each in spans.items()}


def overlap(spans, others):
    return sum(max(0, min(end, to) - max(start, since))
               for start, end in spans for since, to in others)


@dataclass
class Forecast:
    """Rates are a node's outages for each 100 days in service."""
    rate: float
    rate_of_all: float
    foretold: int
    outages: int
    share_of_time: float


def forecast(faults, count, within):
    """
    How the rule `repeat: {count, within}` does. A node is warned of while any of its parts has had
    `count` outages in the last `within` days. An outage is foretold if the warning stood before it.
    """
    last_day = max(fault.end for fault in faults)
    down = outages_by(lambda fault: fault.node, faults)
    warned = defaultdict(list)
    for (node, _), spans in outages_by(lambda fault: (fault.node, fault.part), faults).items():
        warned[node] += [(last, min(first + within, last_day))
                         for (first, _), (last, _) in zip(spans, spans[count - 1:])
                         if last < first + within]
    warned_days = foretold = 0
    for node, spans in warned.items():
        spans = joined(spans)
        warned_days += overlap(spans, [(0, last_day)]) - overlap(spans, down[node])
        foretold += sum(any(since < start < to for since, to in spans) for start, _ in down[node])
    outages = sum(map(len, down.values()))
    days = SERVERS * last_day - sum(overlap(spans, [(0, last_day)]) for spans in down.values())
    return Forecast(100 * foretold / warned_days if warned_days else 0, 100 * outages / days,
                    foretold, outages, warned_days / days)
