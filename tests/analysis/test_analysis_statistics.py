"""Intervals, capacity, fairness and RTT distributions, and captions for other workloads."""

import pytest
from synthetic_results import (
    LOAD,
    PLACEMENT,
    POLICY,
    add_intervals,
    add_to_manifest,
    answer_text,
    figure_of,
    listing,
    points_of,
    words_around,
    write_folder,
    write_table,
)

from coresweep_analysis import leading_points
from coresweep_analysis.folder import read_folder
from coresweep_analysis.wording import payload_text, setup_text, with_margin

NAMES = ["a|b", "a|c", "a|d"]


def placements(folder, **columns):
    def model(swept):
        return {name: values[NAMES.index(swept[PLACEMENT])] for name, values in columns.items()}

    return write_folder(folder, {PLACEMENT: NAMES}, model)


def bars_of(axes):
    return [segment.tolist() for each in axes.collections for segment in each.get_segments()]


@pytest.mark.parametrize(
    ("margins", "ranks", "rule"),
    [
        (None, ["=1", "=1", "3"], "CPU within 2% is a tie"),
        ([0.1, 0.1, 0.1], ["1", "2", "3"], "95% intervals of CPU is a tie"),
        ([3, 0.1, 3], ["=1", "=1", "=1"], "95% intervals of CPU is a tie"),
    ],
)
def test_ties_go_by_intervals_where_there_are_any(tmp_path, margins, ranks, rule):
    placements(tmp_path, cpu_percent=[50, 50.5, 55])
    if margins:
        add_intervals(tmp_path, "cpu_percent", [50, 50.5, 55], margins)
    assert listing(tmp_path, "ranking")["Rank"] == ranks
    assert rule in answer_text(tmp_path)


def test_intervals_are_in_the_table_and_the_figure(tmp_path):
    add_intervals(write_folder(tmp_path, {LOAD: [100, 2000]}), "cpu_percent", [10, 200], [1.5, 40])
    assert listing(tmp_path, "points")["CPU (% of a core)"] == ["10.0 ± 1.5", "200 ± 40"]
    figure = figure_of(tmp_path, "throughput")
    assert bars_of(figure.axes[1]) == [[[100, 8.5], [100, 11.5]], [[2000, 160], [2000, 240]]]
    assert figure.axes[1].get_ylim()[1] > 240
    assert "95% intervals" in words_around(figure)


def test_a_mean_and_its_margin_have_the_same_places_and_only_none_is_zero():
    texts = [with_margin("320", 320.26, (-by, by)) for by in (0, 0.001, 0.77, 123.2)]
    assert texts == ["320 ± 0", "320.3 ± 0.1", "320.3 ± 0.8", "320 ± 123"]


def test_capacity_ranks_placements_whatever_their_cpu(tmp_path):
    placements(tmp_path, capacity_mbps=[400, 600, 595], cpu_percent=[10, 90, 50])
    table = listing(tmp_path, "ranking")
    assert table["Placement"] == ["a|c", "a|d", "a|b"]
    assert (table["Rank"], table["Capacity (Mb/s)"]) == (["=1", "=1", "3"], ["600", "595", "400"])
    assert "Best: a|c (1 of 2 tied): 600 Mb/s at 90.0% CPU" in answer_text(tmp_path)
    assert leading_points(tmp_path) == [[1, 2, 0]]
    # Repeats that agree exactly are still only as good as the trials' step.
    add_intervals(tmp_path, "capacity_mbps", [400, 600, 595], [10, 0, 0])
    assert listing(tmp_path, "ranking")["Rank"] == ["=1", "=1", "3"]
    assert [[390, 2], [410, 2]] in bars_of(figure_of(tmp_path, "ranking").axes[1])


def test_policies_have_their_fairness(tmp_path):
    index = {"fair": 1, "priority": 0.5}
    write_folder(tmp_path, {POLICY: list(index)}, lambda s: {"jain_index": index[s[POLICY]]}, "ab")
    assert answer_text(tmp_path).endswith("Jain's index 0.500")
    assert listing(tmp_path, "points")["Jain's index"] == ["1.000", "0.500"]


def test_rtt_distributions_are_drawn_at_the_last_load_that_all_carry(tmp_path):
    sweep = {PLACEMENT: NAMES[:2], LOAD: [100, 200, 300]}
    write_folder(tmp_path, sweep, lambda s: {"capacity": 300 if s[PLACEMENT] == "a|b" else 200})
    rows = [(n, "a", percentile, 100 * n + percentile) for n in range(6) for percentile in (99, 0)]
    write_table(tmp_path, "rtt", "point,client,percentile,rtt_us", rows)
    [axes] = figure_of(tmp_path, "rtt").axes
    assert [[y for _, y in points_of(line)] for line in axes.lines] == [[100, 199], [400, 499]]
    assert [x for x, _ in points_of(axes.lines[0])] == pytest.approx([0, 2])
    assert "200 Mb/s offered" in axes.get_title()


def test_captions_follow_the_workload_and_the_pipeline(tmp_path):
    traffic = {"payload": 1472, "payload_mix": "64:7, 1472:1", "protocol": "tcp"}
    experiment = {
        "system": {"pipeline": "no_copier", "muxes": "split"},
        "traffic": traffic | {"arrivals": "on_off", "on_us": 10, "off_us": 90},
        "clients": {"b": {"payload": 99, "protocol": "ping"}},
    }
    add_to_manifest(write_folder(tmp_path, {}, clients="ab"), experiment=experiment)
    results = read_folder(tmp_path)
    assert setup_text(results, results.points) == (
        "no_copier pipeline, split muxes; on-off arrivals (10 µs on, 90 µs off); "
        "client a: protocol tcp, payload mix 64:7, 1472:1 (bytes:weight); "
        "client b: protocol ping, 99-byte payloads"
    )
    assert payload_text(results, results.points) == "ICMP and TCP payload"
