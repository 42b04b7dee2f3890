"""The columns of ipbench's output, and the ways in which a header may spell them."""

import re
from collections import Counter
from dataclasses import dataclass

# ipbench's order, with the names that its scripts and sDDF's give them.
COLUMNS = {
    "requested": "Requested_Throughput",
    "achieved": "Receive_Throughput",
    "sent": "Send_Throughput",
    "size": "Packet_Size",
    "min": "Minimum_RTT",
    "mean": "Average_RTT",
    "max": "Maximum_RTT",
    "deviation": "Stdev_RTT",
    "p50": "Median_RTT",
}
OPTIONAL = {
    "bad": "Bad_Packets",
    "idle": "Idle_Cycles",
    "total": "Total_Cycles",
    "percent": "CPU_utilisation",
    "protocol": "Protocol",
}
FEWEST_KNOWN = 3  # a title may have one or two of these words

_RATE, _RTT = "(throughput|load)?(bps)?", "(rtt|latency)?(us)?"
# Of a name in lower case, without its spaces, punctuation or bracketed unit.
SPELLINGS = {
    "requested": f"(throughput)?(requested|offered){_RATE}",
    "achieved": f"(throughput)?(received?|recv|achieved){_RATE}",
    "sent": f"(throughput)?sen[dt]{_RATE}",
    "size": "(packet|pkt|payload)?size(bytes)?|payload(bytes)?",
    "min": f"(rtt)?min(imum)?{_RTT}",
    "mean": f"(rtt)?(average|avg|mean){_RTT}",
    "max": f"(rtt)?max(imum)?{_RTT}",
    "deviation": f"(rtt)?(std|stdd?ev|standarddeviation){_RTT}",
    "p50": f"(rtt)?(med(ian)?|p50){_RTT}",
    "bad": "badpackets",
    "idle": "idle(cycles)?",
    "total": "total(cycles)?",
    "percent": "cpu(util|utili[sz]ation|usage|load)?(percent|pct)?",
    "protocol": "protocol|socktype",
}
UNITS = {
    **dict.fromkeys(("requested", "achieved", "sent"), ("bit/s", "bits/s", "bps", "b/s")),
    **dict.fromkeys(("min", "mean", "max", "p50"), ("us", "µs", "μs", "usec", "microseconds")),
    **dict.fromkeys(("idle", "total"), ("cycles",)),
    "size": ("bytes", "b"),
    "percent": ("%", "percent"),
}
BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]$")


@dataclass(frozen=True)
class Header:
    names: list[str]
    keys: list[str]  # of COLUMNS or OPTIONAL; empty for a column that is neither

    @property
    def says_percent(self) -> bool:
        return bool(re.search("%|percent|pct", self.names[self.keys.index("percent")].lower()))

    @property
    def of_a_script(self) -> bool:
        """A script writes its header before it knows what the test and the target will print."""
        nine, rest = self.keys[: len(COLUMNS)], self.keys[len(COLUMNS) :]
        return nine == [*COLUMNS] and rest in ([], ["percent"], ["bad", "idle", "total"])


def is_header(cells: list[str]) -> bool:
    return len(cells) >= FEWEST_KNOWN and len({*map(_key, cells)} - {""}) >= FEWEST_KNOWN


def header_of(cells: list[str]) -> Header:
    while not cells[-1]:
        cells = cells[:-1]
    keys = list(map(_key, cells))
    # A column that is only called Total is something else beside Total_Cycles, or without an Idle.
    strict = {key for key, cell in zip(keys, cells, strict=True) if _is_usual(key, cell)}
    if not {"idle", "total"} <= {*keys}:
        strict |= {"idle", "total"}
    keys = [
        k if k not in strict or _is_usual(k, c) else "" for k, c in zip(keys, cells, strict=True)
    ]
    names = [cell or f"column {number}" for number, cell in enumerate(cells, start=1)]
    counts = Counter((COLUMNS | OPTIONAL).get(k, n) for k, n in zip(keys, names, strict=True))
    if twice := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"its header has {twice[0]} twice")
    for key, name in zip(keys, names, strict=True):
        unit = BRACKETED.search(name)
        if unit and key in UNITS and unit[1].strip().lower() not in UNITS[key]:
            raise ValueError(f"{name!r} is not in ipbench's unit; convert it to {UNITS[key][0]}")
    return Header(names, keys)


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", BRACKETED.sub("", name)).lower()


def _is_usual(key: str, name: str) -> bool:
    return bool(key) and _plain(name) == _plain((COLUMNS | OPTIONAL)[key])


def _key(name: str) -> str:
    plain = _plain(name)
    if not plain[:1].isalpha():
        return ""
    return next((key for key, pattern in SPELLINGS.items() if re.fullmatch(pattern, plain)), "")
