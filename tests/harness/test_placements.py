import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coresweep.model import placement
from coresweep.support.paths import PLACEMENTS, ROOT
from harness_rig import coresweep, points_of

DATA_PATH = ["a", "a_copier", "driver", "rx_mux", "tx_mux"]
NAMES = [*DATA_PATH, "arp", "timer"]


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("", 51),
        ('[system]\ndriver = "split"', 187),
        ("[clients.a]\n[clients.b]", 715),
        ("[system]\ncores = 2", 16),
        ('[system]\nkernel = "uniprocessor"', 1),
    ],
)
def test_the_command_lists_each_placement_once(text, count, tmp_path):
    (tmp_path / "x.toml").write_text(text)
    lines = coresweep("placements", tmp_path / "x.toml").stdout.splitlines()
    assert len(lines) == len(set(lines)) == count


@pytest.mark.parametrize("cores", [1, 2, 3, 4, 5, 6])
def test_all_is_every_assignment_up_to_renaming_cores(cores):
    assignments = itertools.product(range(cores), repeat=len(DATA_PATH))
    distinct = {placement.canonical(dict(zip(DATA_PATH, a, strict=True))) for a in assignments}
    assert sorted(placement.enumerate_all(NAMES, cores)) == sorted(distinct)
    assert placement.count_all(NAMES, cores) == len(distinct)


@given(st.lists(st.integers(0, 3), min_size=len(NAMES), max_size=len(NAMES)))
def test_a_canonical_string_keeps_who_shares_a_core(cores):
    before = dict(zip(NAMES, cores, strict=True))
    after = placement.resolve(placement.canonical(before), NAMES, 4, ROOT)
    for one, other in itertools.combinations(NAMES, 2):
        assert (before[one] == before[other]) == (after[one] == after[other])


def test_a_name_a_string_and_a_table_agree():
    forms = '"two_core", "tx_mux + driver | rx_mux+a_copier+a", {a = 1, a_copier = 1, rx_mux = 1}'
    points = points_of(f'[sweep]\n"system.placement" = [{forms}]')
    assert points[0].placement == points[1].placement == points[2].placement
    assert placement.canonical(points[0].placement) == "a+a_copier+rx_mux|driver+tx_mux"


def test_arp_and_timer_follow_the_driver_unless_named():
    (point,) = points_of("[system]\nplacement = {driver = 2, timer = 1}")
    assert point.placement == dict.fromkeys(NAMES, 0) | {"driver": 2, "arp": 2, "timer": 1}


@pytest.mark.parametrize("path", sorted(PLACEMENTS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_named_placement_fits_the_system_that_it_is_for(path):
    clients = {"four_clients": "abcd", "two_clients": "ab"}.get(path.stem.removesuffix("_split"))
    driver = "split" if path.stem.endswith("_split") else "single"
    (point,) = points_of(
        f'[system]\nplacement = "{path.stem}"\ndriver = "{driver}"\n'
        + "".join(f"[clients.{name}]\n" for name in clients or "a")
    )
    assert (len(set(point.placement.values())) == 1) == (path.stem == "single_core")
