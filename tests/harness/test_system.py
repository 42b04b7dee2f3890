"""The system description, and the binary interface that Python shares with the components."""

import xml.etree.ElementTree as ET

import pytest

from coresweep.system import layout
from coresweep.system.topology import Topology
from harness_rig import points_of

TWO_CLIENTS = "[clients.a]\ntx_copier = true\n[clients.b]\n"


def files(text):
    return Topology(points_of(text)[0]).files()


def access(text):
    """For each region, who maps it and how."""
    regions = {}
    for domain in ET.fromstring(files(text)["coresweep.system"]).iter("protection_domain"):
        for mapping in domain.iter("map"):
            regions.setdefault(mapping.get("mr"), {})[domain.get("name")] = mapping.get("perms")
    return regions


def test_layouts_and_constants_are_the_compilers(tmp_path):
    (header := tmp_path / "own.h").write_text(
        """#include <stdint.h>
#define SIZE 0x100
#define HALF (SIZE / 2)
enum { FIRST = 3, SECOND };
struct inner { uint8_t small; int32_t aligned; };
struct outer { char name[3]; struct inner pair[2]; _Alignas(64) uint16_t far[HALF]; };
"""
    )
    found = layout.compile_layout(header)
    assert [found.constants[name] for name in ("SIZE", "HALF", "SECOND")] == [256, 128, 4]
    value = {"name": "ab", "pair": [{"small": 1, "aligned": -2}], "far": [0x0304]}
    expected = b"ab\0\0" + b"\1\0\0\0\xfe\xff\xff\xff" + bytes(52) + b"\4\3" + bytes(254)
    assert found.structs["outer"].pack(value) == expected
    with pytest.raises(ValueError, match="does not have the fields"):
        found.structs["inner"].pack({"small": 1})
    assert layout.drop_causes()[0] == "rx_error" and "causes" not in layout.drop_causes()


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
