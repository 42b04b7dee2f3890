"""Linux beside seL4, in one sweep."""

from synthetic_results import LOAD, PLACEMENT, answer, figure_of, legend_of, write_folder

from coresweep.model.linux_table import SIMULATED_LINUX
from coresweep_analysis.captions import source_lines
from coresweep_analysis.folder import read_folder
from coresweep_analysis.labels import in_words


def linux_carries_less(swept):
    return {"capacity": 150, "placement": ""} if swept["system.os"] == "linux" else {}


def folder_with(tmp_path, placements):
    sweep = {"system.os": ["sel4", "linux"], LOAD: [100, 200], **placements}
    return write_folder(tmp_path, sweep, linux_carries_less, target="board")


def test_linux_is_one_line_among_many_placements_and_is_ranked_once(tmp_path):
    folder = folder_with(tmp_path, {PLACEMENT: [f"a|driver{i}" for i in range(10)]})
    assert "worst, baseline: linux" in legend_of(figure_of(folder, "throughput"))
    assert sum("linux" in line for line in answer(folder)) == 1
    assert "Worst: linux: 100 Mb/s" in " ".join(answer(folder))


def test_with_one_placement_the_two_systems_are_the_series(tmp_path):
    legend = legend_of(figure_of(folder_with(tmp_path, {}), "throughput"))
    assert legend[:2] == ["os = sel4", "os = linux"]


def test_each_placement_of_a_simulated_linux_is_ranked_once(tmp_path):
    pinned = {"a+driver|x": "a+driver", "a|driver+x": "a|driver", "a+x|driver": "a|driver"}

    def figures(swept):
        placement = pinned[swept[PLACEMENT]]
        capacity = 250 if "|" in placement else 150
        return {"capacity": capacity, "placement": placement} if "linux" in swept.values() else {}

    sweep = {"system.os": ["sel4", "linux"], LOAD: [100, 200, 300], PLACEMENT: list(pinned)}
    folder = write_folder(tmp_path, sweep, figures)
    names = [label for label in legend_of(figure_of(folder, "throughput")) if "linux" in label]
    assert sorted(name.rpartition(": ")[2] for name in names) == [
        "linux a+driver",
        "linux a|driver",
    ]
    assert "Worst: linux a+driver: 100 Mb/s" in " ".join(answer(folder))


def only_linux(folder, figures):
    sweep = {"system.os": ["linux"], PLACEMENT: ["a+driver", "a|driver"]}
    return write_folder(folder, sweep, figures)


def test_placements_of_linux_that_all_failed_are_each_kept(tmp_path):
    folder = only_linux(tmp_path, lambda _: {"status": "failed", "reason": "a panic"})
    assert len(read_folder(folder).points) == 2


def test_a_figure_for_a_paper_tells_the_placements_of_linux_apart(tmp_path):
    results = read_folder(only_linux(tmp_path, lambda _: {}))
    for placement in ("a+driver", "a|driver"):
        assert in_words(results, f"linux {placement}") == f"Linux pinned as {placement}"


def test_simulated_linux_has_its_caveat_once_and_never_the_error_of_sel4(tmp_path):
    sweep = {"system.os": ["sel4", "linux"], LOAD: [100, 200]}
    results = read_folder(write_folder(tmp_path, sweep, lambda _: {"steady": False}))
    checked = {"model": 1, "engines": ["fast", "full"], "mean_error_percent": 3}
    results.manifest["machine_profiles"]["toy"]["checked"] = checked
    ours, linux = results.points[:2], results.points[2:]
    linux[0].point["caveat"] = SIMULATED_LINUX
    linux[1].point["caveat"] = f"{SIMULATED_LINUX} It is noisy."

    def text(points, **how):
        return " ".join(source_lines(results, points, ["cpu_percent"], **how))

    assert "CPU is off" in text(ours) and SIMULATED_LINUX not in text(ours)
    assert "CPU is off" not in text(linux) and "It is noisy." in text(linux)
    for counts_unsteady in (False, True):
        assert text(results.points, counts_unsteady=counts_unsteady).count(SIMULATED_LINUX) == 1
