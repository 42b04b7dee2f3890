"""Simulated Linux against the board's three published curves, which no fit has used.

coresweep run configs/evaluation/linux.toml --out results/runs/linux --no-figures
python tools/compare_linux.py results/runs/linux "$CORESWEEP_MEASURED/echo.csv"
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from coresweep.store.frames import read_frames
from evaluation import Row, write_table

CORES, LOAD = "system.cores", "traffic.load_mbps"
FIGURES = ("cpu_percent", "achieved_mbps", "rtt_mean_us")
DEFAULT = "shipped"


def paired(folder: Path, published: Path) -> pd.DataFrame:
    run, board = read_frames(folder), pd.read_csv(published)
    if failed := list(run.points.query("status != 'ok'").point):
        sys.exit(f"{folder}: these points are not ok: {failed}")
    ours = run.points.merge(run.flows[["point", "achieved_mbps", "rtt_mean_us"]], on="point")
    board[CORES] = pd.to_numeric(board.series.str.extract(r"^imx8mm-linux-(\d)core$")[0])
    board = board.rename(columns={"load_mbps": LOAD, **{k: f"board_{k}" for k in FIGURES}})
    both: pd.DataFrame = ours.merge(board, on=[CORES, LOAD])
    return both.assign(error=100 * (both.cpu_percent / both.board_cpu_percent - 1))


def errors(both: pd.DataFrame) -> Iterator[Row]:
    for variant, runs in both.groupby("variant", sort=False):
        for cores, same in [*runs.groupby(CORES), ("all", runs)]:
            peaks = same.achieved_mbps.max(), same.board_achieved_mbps.max()
            peak = f"{peaks[0]:.0f} against {peaks[1]:.0f} ({peaks[0] / peaks[1] - 1:+.0%})"
            yield {
                "assumptions": f"`{variant}`",
                "cores": cores,
                "mean error in CPU": f"{same.error.abs().mean():.1f}%",
                "its range": f"{same.error.min():+.0f}% to {same.error.max():+.0f}%",
                "peak, Mb/s": "" if cores == "all" else peak,
            }


def curves(both: pd.DataFrame) -> Iterator[Row]:
    for load, same in both[both.variant == DEFAULT].groupby(LOAD):
        row = {"offered, Mb/s": f"{load:g}"}
        for each in same.to_dict("records"):
            cores = f"{each[CORES]} core{'s' * (each[CORES] > 1)}"
            mark = "" if each["steady"] else ", not steady"
            row[f"{cores}: CPU, %"] = "{cpu_percent:.1f}, {board_cpu_percent:.1f}".format_map(each)
            row[f"{cores}: Mb/s"] = (
                f"{each['achieved_mbps']:.0f}, {each['board_achieved_mbps']:.0f}"
            )
            row[f"{cores}: CPU, %"] += mark
        yield row


def round_trips(both: pd.DataFrame) -> Iterator[Row]:
    """Of the loads that both carry, since beyond those an RTT is the length of a socket's queue."""
    carried = both[(both.variant == DEFAULT) & both.carried]
    for cores, same in carried.groupby(CORES):
        cells = {
            f"{each[LOAD]:g} Mb/s": "{rtt_mean_us:.0f}, {board_rtt_mean_us:.0f}".format_map(each)
            for each in same.to_dict("records")
        }
        yield {"cores": cores, **cells}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    pairs = paired(*map(Path, sys.argv[1:]))
    write_table("linux_errors", list(errors(pairs)))
    write_table("linux_curves", list(curves(pairs)))
    write_table("linux_round_trips", list(round_trips(pairs)))
