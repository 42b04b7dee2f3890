"""What a figure or a table says of where its numbers come from."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from coresweep.store.record import Record
from coresweep_analysis.results import Results
from coresweep_analysis.wording import ON_BOARD_RTT, target_lines

OFF_BOARD_RTT = "A simulated RTT includes an estimate for the lab's switch and hosts."


def with_true_rtt(line: str, results: Results, points: Sequence[Record]) -> str:
    """The reader of a figure can't tell whether traffic.off_board_rtt was set."""
    is_set = all(results.value_at(p, "traffic.off_board_rtt") in (True, "true") for p in points)
    return line.replace(ON_BOARD_RTT, OFF_BOARD_RTT) if is_set else line


def source_lines(
    results: Results,
    points: Sequence[Record],
    columns: Collection[str],
    *,
    brief: bool = False,
    counts_unsteady: bool = False,
) -> list[str]:
    """`counts_unsteady` gives one line in place of the caveat of each point that is not steady."""
    counted = []
    if counts_unsteady and (unsteady := sum(point.unsteady for point in points)):
        counted = [f"Not steady at {unsteady} of {len(points)} points; points.csv says why."]
        points = [replace(p, point=p.point | {"caveat": ""}) if p.unsteady else p for p in points]
    lines = target_lines(results, points, columns, brief=brief)
    return [with_true_rtt(line, results, points) for line in lines] + counted
