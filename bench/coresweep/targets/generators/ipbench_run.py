"""One run of ipbench, from the cells of its row."""

import re
from dataclasses import dataclass, field

from coresweep.model.traffic_table import LEAST_MBPS
from coresweep.targets.generators.flows import FlowResult
from coresweep.targets.generators.ipbench_columns import COLUMNS, OPTIONAL, Header

RTTS = ("min", "mean", "p50", "max")
FEWEST_DIGITS = 6  # of a number that a spreadsheet has turned into 1.23457E+11
LONGEST_NUMBER = 60  # characters, with separators and a spreadsheet's zeros
SEND_TOLERANCE = 0.01
# A Linux target always prints a decimal, which tells its figure from a count.
PERCENT = re.compile(r"-?(\d{1,3}[.,]\d{1,20} ?%?|\d{1,3} ?%|nan|inf)")


@dataclass
class Run:
    line: int
    failure: str
    values: dict[str, int]  # by the keys of COLUMNS: bit/s, bytes and microseconds
    idle_and_total: tuple[int, int] | None = None
    per_core: str = ""  # what our probes add
    cpu_percent: float | None = None  # a Linux target's, as a mean over its cores
    bad_packets: int = 0
    protocol: str = ""  # if the file says
    deviation: str = ""
    others: dict[str, str] = field(default_factory=dict)  # cells that we have no use for, by column
    table: int = 0  # the line of the header or title that it stands under

    @property
    def has_cpu(self) -> bool:
        return self.idle_and_total is not None or self.cpu_percent is not None

    @property
    def setting(self) -> tuple[int | None, int | None]:
        return self.values.get("requested"), self.values.get("size")

    @property
    def figures(self) -> str:
        """Equal for two printings of one run."""
        return repr((self.failure, self.values, self.idle_and_total, self.cpu_percent))

    def absorb(self, copy: "Run") -> None:
        """Another printing of this run may have more columns."""
        self.others = copy.others | self.others
        self.per_core = self.per_core or copy.per_core
        self.bad_packets = max(self.bad_packets, copy.bad_packets)

    def flow(self) -> FlowResult:
        rtts = {key: float(self.values[key]) for key in RTTS}
        corrupt = self.bad_packets or None  # a 0 is no evidence: most builds never count them
        return FlowResult(self.values["achieved"] / 1e6, corrupt=corrupt, rtt_us=rtts)

    def problem(self) -> str:
        sent, requested = self.values["sent"], self.values["requested"]
        if sent < (1 - SEND_TOLERANCE) * requested:
            return f"ipbench fell behind: it sent {sent / 1e6:g} of {requested / 1e6:g} Mb/s"
        return ""


def bare_run(line: int, cells: list[str]) -> Run:
    """ipbench's nine numbers, and whatever `latency-check` and the target put after them."""
    cells = cells[next(i for i, cell in enumerate(cells) if cell) :]
    run = _run(line, cells[: len(COLUMNS)])
    rest = [cell for cell in cells[len(COLUMNS) :] if cell]
    if rest == ["0"] or len(rest) == 3 or (len(rest) == 2 and _is_count_and_percent(*rest)):
        run.bad_packets = _whole(rest.pop(0), OPTIONAL["bad"])
    if rest:
        add_reply(run, rest)
    return run


def add_reply(run: Run, cells: list[str]) -> None:
    """What the target said of its CPU."""
    if len(cells) == 2:
        run.idle_and_total = _counts(*cells)
    elif len(cells) == 1 and PERCENT.fullmatch(cells[0]):
        run.cpu_percent = _percent(cells[0])
    elif len(cells) == 1:
        raise ValueError(
            f"{cells[0][:LONGEST_NUMBER]!r} follows a run, but may not be its CPU figure; write "
            "a percentage with a decimal, such as 12.0, or remove it"
        )
    else:
        raise ValueError(
            f"has {len(cells)} figures after ipbench's 9, not a target's idle and total; name "
            "them in a header"
        )


def named_run(line: int, header: Header, cells: list[str]) -> Run:
    named = dict(zip(header.keys, cells, strict=False))
    if missing := [name for key, name in COLUMNS.items() if key not in named]:
        raise ValueError(f"has no {missing[0]}")
    if any(cells[len(header.keys) :]):
        raise ValueError("has more cells than its header")
    run = _run(line, [named[key] for key in COLUMNS])
    used = {*COLUMNS, "bad", "idle", "total"}
    run.bad_packets = _whole(named.get("bad") or "0", OPTIONAL["bad"])
    if any(counts := [named.get("idle", ""), named.get("total", "")]):
        run.idle_and_total = _counts(*counts)
    # Words such as n/a are kept with the other columns.
    if re.match(r"[-+.]?\d", named.get("percent", "")) and not any(run.idle_and_total or ()):
        run.idle_and_total = None
        run.cpu_percent = _percent(named["percent"], may_be_fraction=not header.says_percent)
        used.add("percent")
    if (protocol := named.get("protocol", "").lower()) in ("udp", "tcp"):
        run.protocol = protocol
        used.add("protocol")
    columns = zip(header.keys, header.names, cells, strict=False)
    run.others = {name: cell for key, name, cell in columns if cell and key not in used}
    return run


def _run(line: int, cells: list[str]) -> Run:
    texts = dict(zip(COLUMNS, cells, strict=True))
    deviation = texts.pop("deviation")
    values = {key: _whole(cell, COLUMNS[key]) for key, cell in texts.items()}
    in_order = all(values["min"] <= values[key] <= values["max"] for key in RTTS)
    if not (values["requested"] and 0 < values["size"] < 1 << 16 and in_order):
        raise ValueError(f"these can't be ipbench's {', '.join(COLUMNS.values())}")
    if values["requested"] < 1e6 * LEAST_MBPS:
        raise ValueError(
            f"{COLUMNS['requested']} is {texts['requested']!r}, which is too few bit/s; if the "
            "throughputs are in Mb/s, multiply them by 1000000"
        )
    return Run(line, "", values, deviation=deviation)


def _is_count_and_percent(count: str, percent: str) -> bool:
    return count.isdecimal() and bool(PERCENT.fullmatch(percent)) and not _grouped(percent)


def _grouped(cell: str) -> bool:
    return bool(re.fullmatch(r"\d{1,3}([.,'\s]\d{3})+([.,]0{1,2})?", cell))


def _counts(idle: str, total: str) -> tuple[int, int]:
    return _whole(idle, OPTIONAL["idle"]), _whole(total, OPTIONAL["total"])


def _percent(cell: str, *, may_be_fraction: bool = False) -> float:
    """NaN is what a target prints when it took no sample."""
    what = f"{OPTIONAL['percent']} is {cell[:LONGEST_NUMBER]!r}"
    if not (PERCENT.fullmatch(cell) or re.fullmatch(r"\d{1,3}", cell)):
        raise ValueError(f"{what}, but should be a percentage such as 12.5")
    if may_be_fraction and re.fullmatch(r"0[.,]\d+[1-9]0*", cell):
        raise ValueError(
            f"{what}, which may be a fraction or a percentage; write a percentage with a % sign"
        )
    return float(cell.rstrip("% ").replace(",", "."))


def _whole(cell: str, what: str) -> int:
    if len(cell) > LONGEST_NUMBER or (value := _number(cell, what)) >= 1 << 64:
        raise ValueError(f"{what} is {cell[:LONGEST_NUMBER]!r}, which no 64-bit counter holds")
    return value


def _number(cell: str, what: str) -> int:
    """ipbench prints these as whole numbers, so 1,472 and 1.472 can only be 1472."""
    if re.fullmatch(r"[1-9]\d{0,2}[.,]000", cell):
        raise ValueError(f"{what} is {cell!r}, which may be thousands or decimals; save it plain")
    if _grouped(cell) or re.fullmatch(r"\d+([.,]0+)?", cell):
        return int(re.sub(r"\D", "", re.sub(r"[.,](0{1,2}|0{4,})$|(?<=\d{4})[.,]000$", "", cell)))
    if match := re.fullmatch(r"(\d(?:[.,]\d+)?)[eE]\+?\d{1,2}", cell):
        if len(match[1]) <= FEWEST_DIGITS:
            raise ValueError(
                f"{what} is {cell!r}, which has lost digits; save it as a plain number"
            )
        return round(float(cell.replace(",", ".")))
    raise ValueError(f"{what} is {cell!r}, but should be a whole number")
