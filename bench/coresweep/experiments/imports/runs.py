"""The files given to `coresweep import`: their runs, each once, and which are repeats of which."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from coresweep.model.sweep import MAX_POINTS
from coresweep.support.errors import InputError, prefixed
from coresweep.support.files import read_text
from coresweep.support.text import check_name
from coresweep.targets.generators.ipbench_output import Output, parse_output
from coresweep.targets.generators.ipbench_run import Run

ROUND_BPS, MOST_DAEMONS = 10_000, 64

Say = Callable[[str], None]


@dataclass(frozen=True)
class Entry:
    file: str
    run: Run

    @property
    def where(self) -> str:
        return f"{self.file} line {self.run.line}"


def named_files(paths: Sequence[Path], say: Say) -> dict[str, Path]:
    distinct: dict[Path, Path] = {}
    for path in paths:
        if path.resolve() in distinct:
            say(f"{path}: is the same file as {distinct[path.resolve()]}, and is read once.")
        distinct.setdefault(path.resolve(), path)
    files = {path.stem: path for path in distinct.values()}
    if len(files) < len(distinct):
        files = {str(path): path for path in distinct.values()}
    for name in files:
        check_name(name, "a file to import")
    return files


def read_batch(files: dict[str, Path], protocol: str | None, say: Say) -> list[Entry]:
    outputs = {name: _read(path, protocol, say) for name, path in files.items()}
    # sDDF's script writes each run to a CSV file as well as to its log.
    logs = {name: output for name, output in outputs.items() if output.is_log}
    logged = {run.figures: Entry(name, run) for name in logs for run in logs[name].runs}
    entries = []
    for name, output in outputs.items():
        originals = []
        for run in output.runs:
            if name not in logs and (original := logged.get(run.figures)):
                original.run.absorb(run)
                originals.append(original)
            else:
                entries.append(Entry(name, run))
        if originals:
            log = files[originals[0].file]
            say(f"{files[name]}: {len(originals)} of its runs are also in {log}, and count once.")
    if len(entries) > MAX_POINTS:
        raise InputError(f"{len(entries):,} runs is above the limit of {MAX_POINTS:,} points")
    if others := dict.fromkeys(column for entry in entries for column in entry.run.others):
        say(f"These columns are not used, and are kept in imported.csv: {', '.join(others)}.")
    _warn_of_equal_runs(entries, say)
    return entries


def load_mbps(run: Run) -> float:
    """Scripts share a load among their daemons and round down, which makes 9999999 of 10 Mb/s."""
    requested = run.values["requested"]
    short = -requested % ROUND_BPS
    return (requested + short * (short < MOST_DAEMONS)) / 1e6


def as_repeats(entries: list[Entry], say: Say) -> list[list[Entry]]:
    """A failure does not say at what load it was, so it stands alone."""
    points: dict[object, list[Entry]] = {}
    for number, entry in enumerate(entries):
        run = entry.run
        key = number if run.failure else (load_mbps(run), run.values["size"], run.protocol)
        points.setdefault(key, []).append(entry)
    if repeated := [point for point in points.values() if len(point) > 1]:
        first, second, *_ = repeated[0]
        say(
            f"Runs of the same load and packet size are taken as repeats, such as {first.where} "
            f"and {second.where}. If they are of different systems, give --no-repeats."
        )
    return list(points.values())


def _read(path: Path, protocol: str | None, say: Say) -> Output:
    text = read_text(path)
    with prefixed(path):
        output = parse_output(text)
    if not output.runs:
        raise InputError(f"{path}: has no line of ipbench's: its numbers, or `Ipbench failed`")
    for run in output.runs:
        if protocol and run.protocol not in ("", protocol):
            raise InputError(
                f"{path}: line {run.line}: the file says that this run is {run.protocol}; leave "
                f"out --protocol {protocol}"
            )
        run.protocol = run.protocol or protocol or "udp"
    for note in output.notes:
        say(f"{path}: {note}.")
    return output


def _warn_of_equal_runs(entries: list[Entry], say: Say) -> None:
    first: dict[str, Entry] = {}
    pairs = ((entry, first.setdefault(entry.run.figures, entry)) for entry in entries)
    if twins := [(one, other) for one, other in pairs if one is not other and not one.run.failure]:
        one, other = twins[0]
        more = f" ({len(twins)} runs equal an earlier one)" * (len(twins) > 1)
        say(
            f"Warning: {one.where} has exactly the figures of {other.where}{more}. Both count; "
            "if one is a copy, remove it, or the intervals will be too narrow."
        )
