import math

import pytest
from synthetic_results import (
    LOAD,
    ONE_CORE,
    PLACEMENT,
    POLICY,
    figure_of,
    legend_of,
    points_of,
    views_of,
    words_around,
    write_folder,
)

from coresweep_analysis.figures.curves import DEMAND_LABEL


def test_throughput_is_summed_over_clients_in_order_of_load(tmp_path):
    folder = write_folder(
        tmp_path, {LOAD: [300, 100, 200]}, lambda swept: {"capacity": 250}, clients=("a", "b")
    )
    throughput, cpu = figure_of(folder, "throughput").axes
    achieved, demand = map(points_of, throughput.lines)
    assert achieved == [(100, 200), (200, 400), (300, 500)]
    assert demand == [(100, 200), (200, 400), (300, 600)]
    assert points_of(cpu.lines[0]) == [(100, 10), (200, 20), (300, 30)]
    assert throughput.get_xlabel() == "Offered load to each client (Mb/s)"
    assert throughput.get_ylim()[0] == cpu.get_ylim()[0] == 0


def test_an_unsteady_point_is_hollow_and_a_failed_one_is_a_gap(tmp_path):
    cells = {200: {"status": "failed"}, 300: {"steady": False}}
    folder = write_folder(
        tmp_path, {LOAD: [100, 200, 300]}, lambda swept: cells.get(swept[LOAD], {})
    )
    figure = figure_of(folder, "throughput")
    line, hollow = figure.axes[1].lines
    assert math.isnan(line.get_ydata()[1])
    assert points_of(line) == [(100, 10), (300, 30)]
    assert line.get_markevery()[:3] == [True, True, False]
    assert (points_of(hollow), hollow.get_markerfacecolor()) == ([(300, 30)], "white")
    assert "hollow: not steady" in legend_of(figure)
    assert "Not drawn: 1 point" in words_around(figure)


@pytest.mark.parametrize(
    ("key", "label"),
    [
        ("clients.b.load_mbps", "Offered load to client b (Mb/s)"),
        ("traffic.payload", "Payload (bytes)"),
        ("clients.a.rx_queue", "Client a's Rx queue (buffers)"),
    ],
)
def test_the_x_axis_is_what_the_sweep_varies(tmp_path, key, label):
    folder = write_folder(tmp_path, {"traffic.seed": [1, 2, 3], key: [64, 128]}, clients=("a", "b"))
    figure = figure_of(folder, "throughput")
    assert figure.axes[0].get_xlabel() == label
    assert legend_of(figure) == ["seed = 1", "seed = 2", "seed = 3", DEMAND_LABEL]


@pytest.mark.parametrize("kind", ["throughput", "policies", "ranking"])
def test_every_point_is_in_one_series_of_points_that_differ_only_in_load(tmp_path, kind):
    sweep = {
        "traffic.seed": list(range(10)),
        PLACEMENT: [ONE_CORE, "a|b"],
        POLICY: ["fifo", "deficit"],
        "system.kernel": ["smp", "smp"],
        LOAD: [100, 200],
    }
    cpu = iter(range(1, 161))  # with the same figures, the two of "smp" would be one measurement
    folder = write_folder(tmp_path, sweep, lambda _: {"cpu_percent": next(cpu)})
    series = [one for view in views_of(folder, kind) for one in view.series]
    assert sorted([p.number for p in one.points] for one in series) == [
        [n, n + 1] for n in range(0, 160, 2)
    ]


def many_placements(folder, count):
    names = [f"a|p{n}" for n in range(count)]
    names[count * 2 // 3] = ONE_CORE
    cpu = {name: 10 * 1.03**n for n, name in enumerate(names)}
    sweep = {PLACEMENT: names[::-1], LOAD: [100, 200]}
    return write_folder(folder, sweep, lambda swept: {"cpu_percent": cpu[swept[PLACEMENT]]})


def test_of_many_placements_three_are_named_and_the_rest_are_grey(tmp_path):
    figure = figure_of(many_placements(tmp_path, 12), "throughput")
    assert legend_of(figure)[:4] == [
        "best: a|p0",
        "worst: a|p11",
        f"single core: {ONE_CORE}",
        "9 other placements",
    ]
    assert [len(points_of(line)) for line in figure.axes[1].lines] == [2, 2, 2, 18]
    assert "Not drawn" not in words_around(figure)
    assert "Not drawn: 9 other placements" in words_around(figure_of(tmp_path, "cores"))


def test_the_ranking_draws_each_placement_beside_its_own_bars(tmp_path):
    capacity = {ONE_CORE: 150, "a+driver|rx_mux": 250}
    sweep = {PLACEMENT: list(capacity), LOAD: [100, 200, 300]}
    folder = write_folder(tmp_path, sweep, lambda swept: {"capacity": capacity[swept[PLACEMENT]]})
    cores, *columns = figure_of(folder, "ranking").axes
    rows = [[t.get_text() for t in cores.texts if t.get_position()[1] == y] for y in (0, 1)]
    assert rows == [["1", "a", "driver", "rx_mux"], ["2", "a", "driver", "rx_mux"]]
    assert sum(alpha == 0 for *_, alpha in cores.collections[0].get_facecolor()) == 3  # cores
    widths = [[bar.get_width() for bar in axes.patches] for axes in columns]
    assert widths == [[200, 100], [20, 10], [250, 150]]
    assert all(axes.get_ylim() == cores.get_ylim() for axes in columns)


def test_a_long_ranking_keeps_its_ends_and_the_single_core(tmp_path):
    cores = figure_of(many_placements(tmp_path, 90), "ranking").axes[0]
    texts = [text.get_text() for text in cores.texts]
    assert [int(t) for t in texts if t.isdigit()] == [*range(1, 41), 61, *range(86, 91)]
    assert [t.split()[1] for t in texts if "more" in t] == ["20", "24"]


def test_policies_have_a_column_each_and_a_line_for_each_client(tmp_path):
    def model(swept):
        return {"replies": 2, "shares": {"NA": 10, "_x": 20 if swept[POLICY] == "fifo" else 30}}

    sweep = {POLICY: ["fifo", "deficit"], LOAD: [100, 200]}
    figure = figure_of(write_folder(tmp_path, sweep, model, clients=("NA", "_x")), "policies")
    fifo, deficit = figure.axes[:2]
    assert (fifo.get_title(), deficit.get_title()) == ("fifo", "deficit")
    assert [points_of(line)[-1] for line in fifo.lines] == [(200, 10), (200, 20), (200, 400)]
    assert points_of(deficit.lines[1])[-1] == (200, 30)
    assert legend_of(figure) == ["client NA", "client _x", DEMAND_LABEL]


def test_latency_keeps_clients_and_percentiles_apart(tmp_path):
    figure = figure_of(write_folder(tmp_path, {LOAD: [100, 200]}, clients=("a", "b")), "latency")
    assert {axes.get_title(): points_of(axes.lines[0])[0][1] for axes in figure.axes} == {
        "client a: median": 100,
        "client a: 99th percentile": 200,
        "client b: median": 101,
        "client b: 99th percentile": 201,
    }


def test_utilisation_shows_the_kernel_as_part_of_busy(tmp_path):
    folder = write_folder(tmp_path, {PLACEMENT: ["a|driver+rx_mux"], LOAD: [100, 200]})
    [axes] = figure_of(folder, "components").axes
    labels = [text.get_text() for text in axes.get_yticklabels()]
    assert labels == ["core 0", "a", "core 1", "driver", "rx_mux"]
    assert [(bar.get_x(), bar.get_width()) for bar in axes.patches[4:6]] == [(0, 14), (14, 6)]
    busy, kernel = figure_of(folder, "cores").axes
    assert [points_of(line)[0][1] for line in (*busy.lines, *kernel.lines)] == [10, 20, 3, 6]


def test_variants_with_no_quantity_are_bars_and_an_empty_cell_is_not_zero(tmp_path):
    def model(swept):
        return {"cpu_percent": ""} if swept["system.kernel"] == "smp" else {"capacity": 70}

    folder = write_folder(tmp_path, {"system.kernel": ["smp", "uniprocessor"]}, model)
    _, achieved, *_, cpu = figure_of(folder, "variants").axes
    assert [bar.get_width() for bar in achieved.patches] == [100, 70]
    assert [text.get_text() for text in cpu.texts] == ["n/a", "10.0"]
    assert len(cpu.patches) == 1
    assert views_of(folder, "throughput") == []


@pytest.mark.parametrize(
    ("kind", "target", "words"),
    [
        ("throughput", "sim", "Simulated, not a board measurement. Profile toy: a made-up machine"),
        ("ranking", "qemu", "Emulated in QEMU: timing is no evidence of speed"),
        ("components", "board", "Measured on a board"),
    ],
)
def test_a_figure_names_its_target_and_holds_all_its_text(tmp_path, kind, target, words):
    sweep = {PLACEMENT: ["_a|" + "+".join(f"{n:W>12}" for n in range(9)), "a|b"], LOAD: [100, 200]}
    folder = write_folder(tmp_path, sweep, lambda swept: {"what_if": "8 cores"}, target=target)
    figure = figure_of(folder, kind)
    assert words in words_around(figure)
    assert "What-if, unlike the real machine: 8 cores" in words_around(figure)
    assert ("Simulated" in words_around(figure)) == (target == "sim")
    for artist in (*figure.texts, *figure.legends):
        box = artist.get_window_extent()
        assert figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max)
        assert not any(box.overlaps(axes.get_tightbbox()) for axes in figure.axes)
