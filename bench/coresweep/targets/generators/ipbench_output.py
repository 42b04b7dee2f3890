"""The runs in what ipbench or a script around it printed, also after a spreadsheet."""

import csv
import re
from dataclasses import dataclass, field

from coresweep.support.errors import InputError
from coresweep.targets.generators.ipbench_columns import COLUMNS, Header, header_of, is_header
from coresweep.targets.generators.ipbench_copies import merged_with_summary, without_reprints
from coresweep.targets.generators.ipbench_run import PERCENT, Run, add_reply, bare_run, named_run
from coresweep.targets.probe_readings import FIELD as PROBES_FIELD

__all__ = ["COLUMNS", "Output", "Run", "parse_output", "parse_runs"]

SEPARATORS = ";\t|,"
MOST_IN_PROSE = 6  # numbers; a line with more is taken for a run, so that none is lost unseen
NUMBER = re.compile(r"[-+]?\d[\d\s.,'eE+]*")
ESCAPE = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]|\0")
TIMESTAMP = re.compile(r"^(\d{4}-\d\d-\d\dT[\d:.]+Z|\[[\d:. T-]+\]) +(?=[^\s,;|])")
PROTOCOL = re.compile(r"(?:\bsocktype=|^\s*Type = )(udp|tcp)\b")
AS_PRINTED = re.compile(r"(,\d+){6},\d+\.\d\d,\d")  # a row as ipbench prints it
DEBUG = re.compile(rf"\bdbg: |^\[[A-Za-z_:]+\](?![,;\t|]|.*{AS_PRINTED.pattern})")
FIELD = re.compile(r"(CPU\d+(?=:)|[^=]*(?==)).\s*(.*)")  # `CPU0: 12.5`, or `name=value`
# Scripts join the target's line to the run's with a space, or with nothing after the 0 bad packets.
JOINED = re.compile(r"(\.\d\d,\d+(?:,\d+)? +|\.\d\d,\d+,0)(?=-?(\d+\.\d|nan)\s*($|,CPU))")
# latency.sh marks with a star what is far from the requested load.
DECORATION = re.compile(r"(?:^|(?<= ))\*(?=\d)|CPU USAGE: ")


@dataclass
class Output:
    runs: list[Run] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # of all that was left out
    is_log: bool = False  # rather than a table


def parse_runs(text: str) -> list[Run]:
    return parse_output(text).runs


def parse_output(text: str) -> Output:
    lines = [TIMESTAMP.sub("", line) for line in ESCAPE.sub("", text).splitlines()]
    reader = _Reader(lines, ends_whole=text.endswith(("\n", "\r")))
    try:
        return reader.read()
    except (ValueError, csv.Error) as error:
        raise InputError(f"line {reader.number}: {error}") from error


def _for_splitting(line: str) -> str:
    if DEBUG.search(line):
        return ""
    return JOINED.sub(r"\1,", DECORATION.sub("", line))


def _separator(lines: list[str]) -> str:
    """The one that makes most rows. A log's prose may be full of any of them."""

    def rows(separator: str) -> int:
        split = ([cell.strip(' "') for cell in line.split(separator)] for line in lines)
        wide = (cells for cells in split if len(cells) >= len(COLUMNS))
        return sum(_numbers(cells) > MOST_IN_PROSE or is_header(cells) for cells in wide)

    counts = {separator: rows(separator) for separator in SEPARATORS}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else ","


def _numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _is_in_order(cells: list[str]) -> bool:
    """As a title's list of loads is, and a run's figures never are."""
    values = [float(cell) for cell in cells if re.fullmatch(r"\d+(\.\d+)?", cell)]
    return len(values) > MOST_IN_PROSE and sorted(values) in (values, values[::-1])


class _Reader:
    def __init__(self, lines: list[str], *, ends_whole: bool) -> None:
        self.lines, self.ends_whole = lines, ends_whole
        self.split = list(map(_for_splitting, lines))
        self.separator = _separator(self.split)
        self.output = Output()
        self.number = 0  # of the line in hand
        self.header: Header | None = None
        self.table = 0
        self.protocol = ""
        self.sweep: list[Run] = []  # since the last summary
        self.summary: list[Run] | None = None  # None outside one
        self.last: Run | None = None
        self.last_width = 0
        self.lacks_bad_packets: bool | None = None  # whether the rows do, though the header has it
        self.passed_over: list[int] = []

    def read(self) -> Output:
        ended = (f"{line}\n" for line in self.split)
        rows = csv.reader(ended, delimiter=self.separator, skipinitialspace=True)
        self.number = 1
        for row in rows:
            if any(cell.count(self.separator) >= len(COLUMNS) - 1 for cell in row if "\n" in cell):
                raise ValueError("opens a quote that takes in the rows after it; remove the quote")
            self._take([cell.strip() for cell in row])
            self.number = rows.line_num + 1
        self._end_summary()
        output = self.output
        output.runs = without_reprints(output.runs + self.sweep, output.notes)
        if passed := self.passed_over:
            more = f" ({len(passed)} such lines in all)" * (len(passed) > 1)
            output.notes.append(f"line {passed[0]} holds no run and is passed over{more}")
        return output

    def _take(self, cells: list[str]) -> None:
        line, filled = self.lines[self.number - 1], [cell for cell in cells if cell]
        if DEBUG.search(line):
            self.output.is_log = True
            self._pass_over(line)
        elif not filled:
            return
        elif filled[0].lower().startswith("ipbench failed"):
            self._add(Run(self.number, ", ".join(filled), {}))
        elif is_header(cells):
            self._take_header(cells)
        elif self._has_figures(line, cells, filled):
            self._take_figures(cells)
        elif re.search(r"(?i)\bsummary\b", filled[0]):
            self._end_summary()
            self.summary, self.table = [], self.number
        else:
            self._pass_over(line)

    def _pass_over(self, line: str) -> None:
        self.passed_over.append(self.number)
        if found := PROTOCOL.search(line):
            self.protocol = found[1]
            self._end_summary()  # another sweep has begun

    def _take_header(self, cells: list[str]) -> None:
        if self.summary:
            self._end_summary()
        self.output.is_log |= self.header is not None
        self.header, self.table = header_of(cells), self.number

    def _has_figures(self, line: str, cells: list[str], filled: list[str]) -> bool:
        first = filled[0]
        if first.startswith("#"):
            return False
        if PERCENT.fullmatch(first) and self.last:
            return True
        if NUMBER.fullmatch(first):
            return len(filled) > 1 or self._may_be_percent(first) or self._is_cut(cells)
        if self.header and NUMBER.fullmatch(
            dict(zip(self.header.keys, cells, strict=False)).get("requested", "")
        ):
            return True
        if re.fullmatch(r".*[:=]\s*\d+", first):  # a list, such as `throughputs: 1000, 2000`
            return bool(AS_PRINTED.search(line))
        return _numbers(cells) > MOST_IN_PROSE and not _is_in_order(cells)

    def _may_be_percent(self, cell: str) -> bool:
        """ipbench_benchmark.sh prints how many seconds a run took, and then `Done.`"""
        if not self.last or self.last.failure or self.last.has_cpu:
            return False
        done = [line.strip() for line in self.lines[self.number : self.number + 1]] == ["Done."]
        return self.last.line == self.number - 1 and len(cell) <= len("100") and not done

    def _is_unended(self) -> bool:
        return self.number == len(self.lines) and not self.ends_whole

    def _is_cut(self, cells: list[str]) -> bool:
        if not self._is_unended():
            return False
        if self.summary is not None:  # then even a cut in its last number shows
            start, rows = (
                self.lines[-1].strip(),
                {self.lines[r.line - 1].strip() for r in self.sweep},
            )
            if start not in rows and any(row.startswith(start) for row in rows):
                return True
        whole = self.last_width if self.header else min(self.last_width, len(COLUMNS))
        return len(cells) < whole

    def _take_figures(self, cells: list[str]) -> None:
        fields = {i: found for i, cell in enumerate(cells) if (found := self._field(i, cell))}
        cells = ["" if i in fields else cell for i, cell in enumerate(cells)]
        filled = [cell for cell in cells if cell]
        run = self.last
        wants_cpu = run and not run.failure and not run.has_cpu
        is_reply = len(filled) == 1 or (len(filled) == 2 and _numbers(filled) == 2)
        if run and wants_cpu and is_reply and not (self._is_cut(cells) and _is_part(cells)):
            add_reply(run, filled)
        elif self._is_cut(cells):
            self.output.notes.append(f"line {self.number} is cut short and is left out")
            return
        elif is_reply or not filled:
            raise ValueError("has a target's CPU figures, but follows no run that lacks them")
        else:
            run = self._run(cells)
            self.last_width = _width(cells)
            self._add(run)
        if self._is_unended():
            self.output.notes.append(
                f"line {self.number} has no line end, so check that its last figure is whole"
            )
        for found in fields.values():
            if PROBES_FIELD.fullmatch(f",{found[0]}"):
                run.per_core += f",{found[0]}"
            else:
                run.others[found[1]] = found[2]

    def _field(self, index: int, cell: str) -> re.Match[str] | None:
        """A figure that the target has named, unless it is text in a column of the user's."""
        in_own_column = self.header and self.header.keys[index : index + 1] == [""]
        if in_own_column and not PROBES_FIELD.fullmatch(f",{cell}"):
            return None
        return FIELD.fullmatch(cell)

    def _run(self, cells: list[str]) -> Run:
        header = self.header
        if header and not self._differs_from(header, cells):
            return named_run(self.number, header, cells)
        if sum(map(bool, cells)) < len(COLUMNS):
            raise ValueError("is neither ipbench's 9 or 10 numbers nor a target's CPU figures")
        return bare_run(self.number, cells)

    def _differs_from(self, header: Header, cells: list[str]) -> bool:
        """Whether a script put its usual header over the output of another test or target."""
        width, nine = _width(cells), len(COLUMNS)
        if not header.of_a_script or width < nine:
            return False
        if self.separator == "," and "." not in cells[nine - 2] and width > len(header.keys):
            return False  # a decimal comma may have split the deviation in two
        if width == nine and "bad" in header.keys and re.fullmatch(r"\d+\.\d", cells[nine - 1]):
            raise ValueError(
                f"{COLUMNS['p50']} is {cells[nine - 1]!r}, so the target's percentage has run "
                "into it; put a comma between the two"
            )
        if "bad" not in header.keys or width <= nine:
            return width > len(header.keys)
        if PERCENT.fullmatch(cells[width - 1]) and width < len(header.keys):
            return True
        if self.lacks_bad_packets is None and width > nine + 1:
            # `0,900` may also be a row that has lost its total, so the first row decides.
            self.lacks_bad_packets = width == nine + 2 and cells[nine] != "0"
        return width == nine + 2 and (
            bool(self.lacks_bad_packets) or cells[nine:width] == ["0"] * 2
        )

    def _add(self, run: Run) -> None:
        run.protocol, run.table = run.protocol or self.protocol, self.table
        (self.sweep if self.summary is None else self.summary).append(run)
        self.last = run

    def _end_summary(self) -> None:
        if self.summary:
            self.output.is_log |= bool(self.sweep)
            self.output.runs += merged_with_summary(self.sweep, self.summary, self.output.notes)
            self.sweep, self.lacks_bad_packets = [], None
        self.summary = None


def _width(cells: list[str]) -> int:
    """Without a spreadsheet's padding."""
    return max(number for number, cell in enumerate(cells, start=1) if cell)


def _is_part(cells: list[str]) -> bool:
    """Of a row, or of `,idle,total`."""
    first, *rest = [cell for cell in cells if cell]
    return bool(cells[0]) if rest else not PERCENT.fullmatch(first)
