"""The system description, and the binary interface that Python shares with the components."""

import xml.etree.ElementTree as ET

from coresweep.build.components import OWN_RUNTIME, compiler_flags
from coresweep.build.lwip import find_lwip
from coresweep.support.compiler import zig
from coresweep.system import layout
from coresweep.system.topology import Topology
from harness_rig import BOARD, points_of

TWO_CLIENTS = "[clients.a]\ntx_copier = true\n[clients.b]\n"


def files(text):
    return Topology(points_of(text)[0], BOARD).files()


def access(text):
    """For each region, who maps it and how."""
    regions = {}
    for domain in ET.fromstring(files(text)["coresweep.system"]).iter("protection_domain"):
        for mapping in domain.iter("map"):
            regions.setdefault(mapping.get("mr"), {})[domain.get("name")] = mapping.get("perms")
    return regions


def test_python_lays_structs_out_as_the_compiler_does(tmp_path):
    facts = [f"sizeof(struct {name}) == {len(layout.pack(name, None))}" for name in layout.STRUCTS]
    facts += [f"DROP_{cause.upper()} == {i}" for i, cause in enumerate(layout.DROP_CAUSES)]
    facts += [
        f"DROP_CAUSES == {len(layout.DROP_CAUSES)}",
        f"__builtin_offsetof(struct queue, head) == {layout.QUEUE_HEAD}",
        f"__builtin_offsetof(struct queue, slots) == {layout.QUEUE_SLOTS}",
    ]
    source = tmp_path / "facts.c"
    source.write_text(
        '#include "lib/queue.h"\n' + "".join(f'_Static_assert({f}, "{f}");\n' for f in facts)
    )
    assert "client_config" in layout.STRUCTS
    zig("clang", *compiler_flags(OWN_RUNTIME, find_lwip()), "-fsyntax-only", source)


def test_nobody_can_write_the_rx_pool_and_no_client_can_read_it():
    pool = access(TWO_CLIENTS)["rx.pool"]
    assert set(pool.values()) == {"r"}
    assert not pool.keys() & {"a", "b"}


def test_clients_share_no_memory_and_a_tx_copier_keeps_its_client_from_the_mux():
    for region, users in access(TWO_CLIENTS).items():
        assert not {"a", "b"} <= users.keys(), region
        assert not {"a", "tx_mux"} <= users.keys(), region


def test_a_placement_changes_only_the_description():
    together = files(TWO_CLIENTS)
    apart = files(TWO_CLIENTS + '[system]\nplacement = "two_clients"')
    assert [name for name in together if together[name] != apart[name]] == ["coresweep.system"]
