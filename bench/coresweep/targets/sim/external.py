"""The plan for somebody else's system. All that it uses is in the .system file and the ELFs."""

import xml.etree.ElementTree as ET
from collections import defaultdict

from coresweep.model.sweep import Point
from coresweep.system.layout import constant
from coresweep.targets.sim.loader import LoadedSystem


def reschedule(root: ET.Element, point: Point) -> None:
    """Write the point's cores, priorities and budgets over a description's."""
    for domain in root.iter("protection_domain"):
        component = point.components[domain.attrib["name"]]
        domain.set("cpu", str(point.placement[component.name]))
        domain.set("priority", str(component.priority))
        domain.set("budget", str(component.budget_us))
        domain.set("period", str(component.period_us))


def load(point: Point) -> LoadedSystem:
    assert point.external
    root = ET.fromstring(point.external.xml)
    reschedule(root, point)
    return LoadedSystem(ET.tostring(root), point.external.files.__getitem__, point.board.ram)


def most_held(point: Point, system: LoadedSystem) -> int:
    """No more requests can wait than there is memory for."""
    memory = sum(size for at, size in system.regions.values() if at in point.board.ram)
    return point.machine.switch_frames + memory // constant("BUFFER_SIZE")


def plan_lines(point: Point, system: LoadedSystem) -> list[str]:
    """What follows the flows."""
    assert point.outline
    lines = [
        f"client {flow} {address} {size}"
        for flow, name in enumerate(point.outline.client_domains.values())
        for address, size in system.data_segments[name]
    ]
    users, writers = defaultdict(set), defaultdict(set)
    for name, region, perms in system.maps:
        users[region].add(name)
        if "w" in perms:
            writers[region].add(name)
    for region, (address, size) in system.regions.items():
        cores = {point.placement[name] for name in users[region]}
        if writers[region] and len(cores) > 1 and address in point.board.ram:
            lines.append(f"raced {address} {size}")
    lowest = min(component.priority for component in point.components.values())
    for index, name in enumerate(system.threads):
        own = [region for region in users if name in users[region]]
        if point.components[name].priority == lowest and all(
            writers[region] <= {name} and region not in system.fixed_regions for region in own
        ):
            lines.append(f"isolated {index}")
    return lines
