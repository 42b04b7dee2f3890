"""Reads a Microkit system description, and refuses what the Microkit tool would refuse.

This file has the rules that relate one element or attribute to another. What only the fast engine
lacks is for its loader to refuse.
"""

import re
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise, permutations

from coresweep.model.board import ADDRESS_END, PAGE_SIZE
from coresweep.model.components import MAX_DOMAINS
from coresweep.model.system_syntax import (
    FILES,
    SCHEDULE_ENTRIES,
    SCHEDULING_DOMAINS,
    check_syntax,
    parse_number,
)
from coresweep.support.errors import InputError, prefixed

IPC_BUFFER = ADDRESS_END - PAGE_SIZE
STACK_TOP = IPC_BUFFER - PAGE_SIZE
DEFAULT_BUDGET_US, DEFAULT_STACK_SIZE = 1000, 0x2000

Reader = Callable[[str], bytes]
Extent = tuple[int, int, str]  # its start, its size and what it is


def number(element: ET.Element, name: str, default: int = 0) -> int:
    value = parse_number(element.get(name, str(default)))
    if value is None:
        raise InputError(f'{name}="{element.get(name)}" in <{element.tag}> is no number')
    return value


def flag(element: ET.Element, name: str, default: bool) -> bool:
    return element.get(name, str(default).lower()) == "true"


def files_named(root: ET.Element) -> list[str]:
    return [
        element.attrib[key] for element in root.iter() for key in FILES if key in element.attrib
    ]


def region_size(region: ET.Element, prefill_size: int) -> int:
    page = number(region, "page_size", PAGE_SIZE)
    return number(region, "size", max(prefill_size + -prefill_size % page, page))


def stack_bottom(domain: ET.Element) -> int:
    return STACK_TOP - number(domain, "stack_size", DEFAULT_STACK_SIZE)


def mapped_extents(owner: ET.Element, sizes: dict[str, int]) -> list[Extent]:
    maps = ((number(each, "vaddr"), each.attrib["mr"]) for each in owner.findall("map"))
    return [(address, sizes[region], f"the map of {region}") for address, region in maps]


def check_apart(extents: Iterable[Extent]) -> None:
    for (start, size, lower), (after, _, upper) in pairwise(sorted(e for e in extents if e[1])):
        if start + size > after:
            raise InputError(f"{lower}, at {start:#x}, overlaps {upper}, at {after:#x}")


class _WithoutDoctype(ET.TreeBuilder):
    def doctype(self, *_: object) -> None:
        raise InputError("has a <!DOCTYPE>, which Microkit does not allow")


def read_description(xml: bytes, read: Reader | None = None) -> ET.Element:
    """`read` gives the bytes of a prefill file. Without it, each is taken to have one byte."""
    try:
        xml.decode()  # Microkit reads only UTF-8
        root = ET.fromstring(xml, ET.XMLParser(target=_WithoutDoctype()))
    except (ET.ParseError, LookupError, ValueError) as error:  # the last two are of its encoding
        raise InputError(str(error)) from error
    check_syntax(root)
    _check_names(root)
    _check_channels(root)
    _check_ids(root)
    _check_schedule(root)
    regions = {region.attrib["name"]: region for region in root.iter("memory_region")}
    sizes = {name: _checked_size(region, read) for name, region in regions.items()}
    check_apart(
        (number(region, "phys_addr"), sizes[name], f"the region {name}")
        for name, region in regions.items()
        if "phys_addr" in region.attrib
    )
    for owner in (*root.iter("protection_domain"), *root.iter("virtual_machine")):
        with prefixed(owner.attrib["name"]):
            budget = number(owner, "budget", DEFAULT_BUDGET_US)
            if budget > number(owner, "period", budget):
                raise InputError(f"its budget should be at most its period, but is {budget}")
            _check_maps(owner, regions, sizes)
    if root.find("protection_domain") is None:
        raise InputError("<system> has no <protection_domain>")
    return root


def _check_names(root: ET.Element) -> None:
    known = {
        "pd": _names(root, "protection_domain"),
        "domain": _names(root, "domain"),
        **dict.fromkeys(("mr", "region_paddr"), _names(root, "memory_region")),
    }
    _names(root, "virtual_machine")
    if len(known["pd"]) > MAX_DOMAINS:
        raise InputError(f"has more than Microkit's {MAX_DOMAINS} protection domains")
    for name in sorted(known["pd"]):
        if name == "monitor":
            raise InputError("Microkit keeps the name 'monitor' for itself; rename that domain")
        if re.search(r"[+|*]|^\s|\s$|^$", name):
            raise InputError(f"a placement can't name {name!r}; rename that domain")
    for element in root.iterfind(".//*"):
        for key in known.keys() & element.attrib.keys():
            if element.attrib[key] not in known[key]:
                raise InputError(
                    f"{key} in <{element.tag}> names {element.attrib[key]!r}, which is not there"
                )


def _names(root: ET.Element, tag: str) -> set[str]:
    names = [element.attrib["name"] for element in root.iter(tag)]
    if twice := _repeated(names):
        raise InputError(f"among its <{tag}> elements are two of the name {twice[0]!r}")
    return set(names)


def _repeated(words: Iterable[str]) -> list[str]:
    return [word for word, count in Counter(words).items() if count > 1]


def _check_ids(root: ET.Element) -> None:
    uses = [f"interrupt {number(irq, 'irq')}" for irq in root.iter("irq")]
    uses += [f"domain id {number(each, 'id')}" for each in root.findall("domains/domain[@id]")]
    for domain in root.iter("protection_domain"):
        name = domain.attrib["name"]
        ends = [end for end in root.iter("end") if end.get("pd") == name]
        children = (*domain.findall("protection_domain"), *domain.findall("virtual_machine/vcpu"))
        uses += [f"id {number(each, 'id')} of {name}" for each in (*ends, *domain.findall("irq"))]
        uses += [f"child or vCPU id {number(child, 'id')} of {name}" for child in children]
        uses += [f"slot {number(cap, 'slot')} of {name}" for cap in domain.findall("cspace/*")]
        uses += [
            f"the symbol {symbol} of {name}"
            for element in (*ends, *domain)
            for key, symbol in element.attrib.items()
            if key == "symbol" or key.startswith("setvar_")
        ]
    if twice := _repeated(uses):
        raise InputError(f"uses {twice[0]} twice")


def _check_channels(root: ET.Element) -> None:
    domains = root.iter("protection_domain")
    priorities = {domain.attrib["name"]: number(domain, "priority") for domain in domains}
    for channel in root.iter("channel"):
        if len(channel) != 2:
            raise InputError(f"a <channel> should have two ends, but has {len(channel)}")
        for end, peer in permutations(channel):
            caller, server = end.attrib["pd"], peer.attrib["pd"]
            if flag(end, "pp", False) and priorities[caller] >= priorities[server]:
                raise InputError(
                    f'{caller} has pp="true" on its <end> of a channel to {server}, so its '
                    f"priority, {priorities[caller]}, should be below {server}'s, "
                    f"{priorities[server]}"
                )


def _check_schedule(root: ET.Element) -> None:
    """Of seL4's domain scheduler."""
    declared = 0
    for element in root.iter():
        declared += element.tag == "domain"
        if element.tag == "protection_domain" and ("domain" in element.attrib) != bool(declared):
            cause = "has no domain, which <domains> requires" if declared else "is above <domains>"
            raise InputError(f"{element.attrib['name']}: this <protection_domain> {cause}")
    if declared > SCHEDULING_DOMAINS:
        raise InputError(f"<domains> has more than the kernel's {SCHEDULING_DOMAINS} domains")
    for schedule in root.iter("domain_schedule"):
        if number(schedule, "start_index") >= len(schedule):
            raise InputError("<domain_schedule> has no entry at its start_index")
        if number(schedule, "index_shift") + len(schedule) >= SCHEDULE_ENTRIES:
            raise InputError(
                f"the entries of <domain_schedule>, with its index_shift, should be fewer than "
                f"{SCHEDULE_ENTRIES}"
            )


def _checked_size(region: ET.Element, read: Reader | None) -> int:
    name, path = region.attrib["name"], region.get("prefill_path")
    if not region.attrib.keys() & {"size", "prefill_path", "prefill_bootinfo"}:
        raise InputError(f"the region {name} is empty; give it a size or a prefill_path")
    filled = 0 if path is None else len(read(path)) if read else 1
    size = region_size(region, filled)
    with prefixed(name):
        for key in ("size", "phys_addr"):
            _check_paged(region, key, region)
        if path and "prefill_bootinfo" in region.attrib:
            raise InputError("a <memory_region> can't have both prefill_path and prefill_bootinfo")
        if path and not 0 < filled <= size:
            raise InputError(f"its prefill, {path}, should have from 1 to {size} bytes")
        if number(region, "phys_addr") + size > ADDRESS_END:
            raise InputError(f"this <memory_region> should end by {ADDRESS_END:#x}")
    return size


def _check_paged(element: ET.Element, key: str, region: ET.Element) -> None:
    page = number(region, "page_size", PAGE_SIZE)
    if number(element, key) % page:
        raise InputError(
            f'{key}="{element.get(key)}" in <{element.tag}> is no whole number of pages of '
            f"{page:#x} bytes"
        )


def _check_maps(owner: ET.Element, regions: dict[str, ET.Element], sizes: dict[str, int]) -> None:
    _check_paged(owner, "stack_size", owner)
    for mapping in owner.findall("map"):
        name = mapping.attrib["mr"]
        _check_paged(mapping, "vaddr", regions[name])
        if not sizes[name]:
            raise InputError(f"it maps {name}, whose size is 0")
        if "setvar_prefill_size" in mapping.attrib and "prefill_path" not in regions[name].attrib:
            raise InputError(
                f"its map of {name} has setvar_prefill_size, but {name} has no prefill"
            )
    is_guest = owner.tag == "virtual_machine"
    end = ADDRESS_END if is_guest else stack_bottom(owner)
    for start, size, what in mapped_extents(owner, sizes):
        if start + size > end:
            limit = "addresses end" if is_guest else "stack starts"
            raise InputError(f"{what}, at {start:#x}, goes past {end:#x}, where its {limit}")
    check_apart(mapped_extents(owner, sizes))
