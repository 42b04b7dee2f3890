"""The part of Microkit's system description that the simulator has, and a check of a file."""

import re
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Iterable

from coresweep.model.board import ADDRESS_END, PAGE_SIZE
from coresweep.model.components import MAX_DOMAINS
from coresweep.support.errors import InputError

CHILDREN = {
    "system": {"memory_region", "protection_domain", "channel"},
    "protection_domain": {"program_image", "map", "irq", "setvar", "cspace", "protection_domain"},
    "cspace": {"cap_sc", "cap_tcb"},
    "channel": {"end"},
}
# Those that an element must have, and those that it may.
ATTRIBUTES = {
    "system": ("", ""),
    "memory_region": ("name", "size page_size phys_addr prefill_path"),
    "protection_domain": ("name", "priority budget period passive stack_size cpu fpu id setvar_id"),
    "program_image": ("path", ""),
    "map": ("mr vaddr", "perms cached setvar_vaddr setvar_size setvar_prefill_size"),
    "irq": ("irq id", "trigger setvar_id"),
    "setvar": ("symbol region_paddr", ""),
    "cspace": ("", ""),
    "cap_sc": ("slot pd", ""),
    "cap_tcb": ("slot pd", ""),
    "channel": ("", ""),
    "end": ("pd id", "pp notify setvar_id"),
}
NUMBERS = {"size", "page_size", "phys_addr", "vaddr", "stack_size", "budget", "period"}
LIMITS = {"priority": 254, "cpu": 31, "id": 61, "slot": 63, "irq": 1019}
FORMS = dict.fromkeys(("passive", "fpu", "cached", "pp", "notify"), "true|false") | {
    "perms": "[rwx]+",
    **dict.fromkeys(("path", "prefill_path"), ".+"),
    "trigger": "level",  # as the devices are
    **dict.fromkeys((*NUMBERS, *LIMITS), "0x_*[0-9a-fA-F][0-9a-fA-F_]{0,23}|[0-9][0-9_]{0,23}"),
}
PAGED = ("size", "phys_addr", "vaddr", "stack_size")
LARGEST_NUMBER = ADDRESS_END  # which is far above any time too
MAX_REGIONS = 4096
LEAST_BUDGET_US = 20


def number(element: ET.Element, name: str, default: int = 0) -> int:
    text = element.get(name, str(default)).replace("_", "")
    return int(text, 16 if text.startswith("0x") else 10)


def flag(element: ET.Element, name: str, default: bool) -> bool:
    return element.get(name, str(default).lower()) == "true"


def read_description(xml: bytes) -> ET.Element:
    try:
        root = ET.fromstring(xml)
    except (ET.ParseError, LookupError, ValueError) as error:  # the last two are of its encoding
        raise InputError(str(error)) from error
    check_description(root)
    return root


def check_description(root: ET.Element) -> None:
    if root.tag != "system":
        raise InputError(f"starts with <{root.tag}>, and so is no Microkit system description")
    for parent in root.iter():
        _check_attributes(parent)
        for child in parent:
            if child.tag not in CHILDREN.get(parent.tag, ()):
                raise InputError(f"the simulator has no <{child.tag}> in <{parent.tag}>")
    known = {
        "pd": _names(root.iter("protection_domain")),
        **dict.fromkeys(("mr", "region_paddr"), _names(root.iter("memory_region"))),
    }
    if len(known["pd"]) > MAX_DOMAINS:
        raise InputError(f"has more than Microkit's {MAX_DOMAINS} protection domains")
    if len(known["mr"]) > MAX_REGIONS:
        raise InputError(f"has more than {MAX_REGIONS} memory regions")
    for element in root.iter():
        for key in known.keys() & element.attrib.keys():
            if element.attrib[key] not in known[key]:
                raise InputError(
                    f"<{element.tag}> names {element.attrib[key]!r}, which is not there"
                )
    if any(len(channel) != 2 for channel in root.iter("channel")):
        raise InputError("a <channel> should have two ends")
    for domain in root.iter("protection_domain"):
        name, budget = domain.attrib["name"], number(domain, "budget", 1000)
        if len(domain.findall("program_image")) != 1:
            raise InputError(f"{name} should have one <program_image>")
        if not LEAST_BUDGET_US <= budget <= number(domain, "period", budget):
            raise InputError(f"{name}: its budget should be from {LEAST_BUDGET_US} to its period")
        if re.search(r"[+|*]|^\s|\s$|^$", name):
            raise InputError(f"a placement can't name {name!r}; rename that domain")
    _check_ids(root)


def _check_ids(root: ET.Element) -> None:
    uses = [f"id {number(end, 'id')} of {end.attrib['pd']}" for end in root.iter("end")]
    for domain in root.iter("protection_domain"):
        name = domain.attrib["name"]
        for irq in domain.findall("irq"):
            uses += [f"id {number(irq, 'id')} of {name}", f"interrupt {number(irq, 'irq')}"]
        for child in domain.findall("protection_domain"):
            uses.append(f"child id {number(child, 'id')} of {name}")
        uses += [f"slot {number(cap, 'slot')} of {name}" for cap in domain.findall("cspace/*")]
    if twice := [use for use, count in Counter(uses).items() if count > 1]:
        raise InputError(f"uses {twice[0]} twice")


def _check_attributes(element: ET.Element) -> None:
    required, optional = map(str.split, ATTRIBUTES[element.tag])
    if missing := set(required) - element.attrib.keys():
        raise InputError(f"a <{element.tag}> has no {min(missing)}")
    for key, value in element.attrib.items():
        known = key in required + optional and re.fullmatch(FORMS.get(key, "(?s).*"), value)
        is_number = key in NUMBERS or key in LIMITS
        if not known or (is_number and number(element, key) > LIMITS.get(key, LARGEST_NUMBER)):
            raise InputError(f'the simulator has no {key}="{value}" in <{element.tag}>')
        if key in PAGED and number(element, key) % PAGE_SIZE:
            raise InputError(f'{key}="{value}" in <{element.tag}> is no whole number of pages')


def _names(elements: Iterable[ET.Element]) -> set[str]:
    counts = Counter(element.attrib["name"] for element in elements)
    if twice := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"has two of the name {twice[0]!r}")
    return set(counts)
