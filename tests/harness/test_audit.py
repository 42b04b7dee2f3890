"""The checks that make a point `invalid`, on a real run's output with one thing spoilt."""

import copy
import struct

import pytest

from coresweep.system.topology import Topology
from coresweep.targets.sim import audit
from harness_rig import points_of


@pytest.fixture(scope="module")
def run(target):
    (point,) = points_of("[clients.a]\ntx_copier = true\n[traffic]\npackets = 1000")
    topology = Topology(point)
    output = target.simulate(point, topology, audit.regions_needed(topology))
    assert audit.find_problem(topology, output) is None
    return topology, output


def problem_after(run, region, spoil):
    topology, output = run[0], copy.deepcopy(run[1])
    index = audit.regions_needed(topology).index(region)
    memory = bytearray.fromhex(output["dumps"][index])
    spoil(memory)
    output["dumps"][index] = memory.hex()
    return audit.find_problem(topology, output)


def move_tail(step, at=0):
    def spoil(memory):
        struct.pack_into("<I", memory, at, struct.unpack_from("<I", memory, at)[0] + step)

    return spoil


def test_a_lost_buffer_or_a_stranded_frame_is_found_on_every_link(run):
    for link in run[0].links:
        assert "still waiting" in problem_after(
            run, link.active.region, move_tail(1, link.active.start)
        )
        assert problem_after(run, link.free.region, move_tail(1, link.free.start))
        if link.spares:
            assert "lacked 1" in problem_after(run, link.spares, move_tail(-1))  # its count
    free = run[0].rx.free
    assert "driver lacked 1" in problem_after(run, free.region, move_tail(-1, free.start))


def test_a_buffer_owned_twice_is_found(run):
    def duplicate(memory):
        memory[4:8] = memory[8:12]

    link = next(link for link in run[0].links if link.free.consumer == "a")
    problem = problem_after(run, link.spares, duplicate)
    assert "a lacked 1 of its buffers, and had 1 twice" in problem


@pytest.mark.parametrize(
    ("key", "problem"), [("corrupt", "corrupt"), ("unanswered_in_run", "drops were counted")]
)
def test_a_corrupt_reply_or_an_uncounted_drop_is_found(key, problem, run):
    output = copy.deepcopy(run[1])
    output["flows"][0][key] += 1
    assert problem in audit.find_problem(run[0], output)
