"""The elements, attributes and values that Microkit 2.3 allows in a description for AArch64."""

import re
import xml.etree.ElementTree as ET
from contextlib import AbstractContextManager, nullcontext

from coresweep.model.board import ADDRESS_END, PAGE_SIZE
from coresweep.support.errors import InputError, prefixed, suggest

LARGE_PAGE = 2 << 20
# Of the SDK's kernels for one core.
SCHEDULING_DOMAINS, SCHEDULE_ENTRIES = 16, 100

# After a name, ? is for at most one, ! for exactly one, and + for at least one.
CHILDREN = {
    "system": "memory_region protection_domain channel domains?",
    "protection_domain": "program_image! map irq setvar cspace? protection_domain virtual_machine?",
    "virtual_machine": "vcpu+ map",
    "cspace": "cap_sc cap_tcb cap_vspace",
    "channel": "end",
    "domains": "domain domain_schedule!",
    "domain_schedule": "schedule_entry schedule_end_marker",
}
# Those that an element must have, and those that it may.
ATTRIBUTES = {
    "memory_region": ("name", "size page_size phys_addr prefill_path prefill_bootinfo"),
    "protection_domain": ("name", "priority budget period passive stack_size cpu fpu smc domain"),
    "program_image": ("path", "path_for_symbols"),
    "map": ("mr vaddr", "perms cached"),
    "irq": ("irq id", "trigger setvar_id"),
    "setvar": ("symbol region_paddr", ""),
    "virtual_machine": ("name", "priority budget period"),
    "vcpu": ("id", "cpu setvar_id"),
    **dict.fromkeys(("cap_sc", "cap_tcb", "cap_vspace"), ("slot pd", "")),
    "end": ("pd id", "pp notify setvar_id"),
    "domain": ("name", "id"),
    "domain_schedule": ("", "start_index index_shift"),
    "schedule_entry": ("domain duration", ""),
    **dict.fromkeys(("cspace", "channel", "domains", "schedule_end_marker"), ("", "")),
}
MORE_INSIDE_A_DOMAIN = {
    "protection_domain": ("id", "setvar_id"),
    "map": ("", "setvar_vaddr setvar_size setvar_prefill_size"),
}
FILES = ("path", "path_for_symbols", "prefill_path")

# By attribute, or by element and attribute.
ANY = 2**64 - 1
HIGHEST = {"priority": 254, "cpu": 255, "id": 61, "slot": 127, "stack_size": 16 << 20} | {
    **dict.fromkeys(("size", "phys_addr", "vaddr", "budget", "period"), ADDRESS_END),
    **dict.fromkeys(("irq", "page_size", "start_index", "index_shift"), ANY),
    **dict.fromkeys(("protection_domain id", "virtual_machine priority"), ANY),
    "domain id": SCHEDULING_DOMAINS - 1,
}
LOWEST = {"slot": 1, "stack_size": PAGE_SIZE}
ONLY_DECIMAL = {"irq irq", "irq id", "end id", "vcpu id"}
BOOT_INFO = "fdt|x86_vbe|x86_mbmmap|x86_acpi_rsdp|x86_framebuffer|x86_tsc_freq"
FORMS = {
    **dict.fromkeys(
        ("passive", "fpu", "smc", "cached", "pp", "notify"), ("true|false", "true or false")
    ),
    **dict.fromkeys(FILES, (".+", "the name of a file")),
    "perms": ("(?!w+$)[rwx]*", "made of r, w and x, and not be w alone"),
    "trigger": ("level|edge", "level or edge"),
    "prefill_bootinfo": (BOOT_INFO, f"one of {BOOT_INFO.replace('|', ', ')}"),
    "duration": (r"\S+ (us|ticks)", "a number above 0, a space, and us or ticks"),
}

ONLY_X86 = {"ioport", "io_address_space", "irq pin", "irq pcidev"}
OLD_FORMS = {
    "protection_domain pp": 'Microkit 2.0.0 removed pp from <protection_domain>; put pp="true" on '
    "the caller's <end> of each channel on which this domain is called",
}


def parse_number(text: str) -> int | None:
    match = re.fullmatch(r"0x\+?([0-9a-fA-F]{1,99})|\+?([0-9]{1,99})", text.replace("_", ""))
    return None if not match else int(match[1], 16) if match[1] else int(match[2])


def check_syntax(root: ET.Element) -> None:
    if root.tag != "system":
        raise InputError(f"starts with <{root.tag}>, and so is no Microkit system description")
    if text := "".join(filter(None, [root.text, *(child.tail for child in root)])).strip():
        raise InputError(f"<system> has text between its elements: {text[:40]!r}")
    for parent in root.iter():
        with _named(parent):
            _check_children(parent)
        for child in parent:
            with _named(child if "name" in child.attrib else parent):
                _check_attributes(child, parent)
    for parent in reversed(list(root.iter())):  # the innermost first
        with _named(parent):
            _check_counts(parent)


def _named(element: ET.Element) -> AbstractContextManager[None]:
    return prefixed(element.get("name")) if element.get("name") else nullcontext()


def _an(element: ET.Element) -> str:
    return f"{'an' if element.tag[0] in 'aeiou' else 'a'} <{element.tag}>"


def _allowed_in(parent: ET.Element) -> dict[str, str]:
    return dict(re.findall(r"(\w+)(\S?)", CHILDREN.get(parent.tag, "")))


def _check_children(parent: ET.Element) -> None:
    allowed = _allowed_in(parent)
    for child in parent:
        if child.tag in ONLY_X86:
            raise InputError(f"<{child.tag}> is only for x86, and coresweep runs AArch64 systems")
        if child.tag not in allowed:
            advice = suggest(child.tag, allowed) if allowed else "it should be empty"
            raise InputError(f"there can be no <{child.tag}> in <{parent.tag}>; {advice}")


def _check_counts(parent: ET.Element) -> None:
    for tag, mark in _allowed_in(parent).items():
        count = len(parent.findall(tag))
        if count == 0 and mark in ("!", "+"):
            raise InputError(f"{_an(parent)} has no <{tag}>")
        if count > 1 and mark in ("!", "?"):
            raise InputError(f"{_an(parent)} has more than one <{tag}>")


def attributes_of(tag: str, parent: str) -> tuple[list[str], list[str]]:
    required, optional = ATTRIBUTES[tag]
    more = MORE_INSIDE_A_DOMAIN.get(tag) if parent == "protection_domain" else None
    if more:
        required, optional = f"{required} {more[0]}", f"{optional} {more[1]}"
    return required.split(), optional.split()


def _check_attributes(element: ET.Element, parent: ET.Element) -> None:
    tag = element.tag
    required, optional = attributes_of(tag, parent.tag)
    for key, value in element.attrib.items():
        if old := OLD_FORMS.get(f"{tag} {key}"):
            raise InputError(old)
        if f"{tag} {key}" in ONLY_X86:
            raise InputError(
                f"{key} in <{tag}> is only for x86, and coresweep runs AArch64 systems"
            )
        if key not in required + optional:
            advice = suggest(key, required + optional) if required + optional else "it takes none"
            raise InputError(f"{_an(element)} in <{parent.tag}> has no attribute {key}; {advice}")
        if form := _form_broken(tag, key, value):
            raise InputError(f'there can be no {key}="{value}" in <{tag}>; it should be {form}')
    if missing := set(required) - element.attrib.keys():
        raise InputError(f"{_an(element)} has no {min(missing)}")


def _form_broken(tag: str, key: str, value: str) -> str | None:
    """What the value should be, if it is not."""
    if key in FORMS:
        pattern, form = FORMS[key]
        is_good = re.fullmatch(pattern, value)
        return None if is_good and (key != "duration" or parse_number(value.split()[0])) else form
    if key not in HIGHEST:
        return None
    number = parse_number(value)
    if key == "page_size":
        return None if number in (PAGE_SIZE, LARGE_PAGE) else f"{PAGE_SIZE:#x} or {LARGE_PAGE:#x}"
    if f"{tag} {key}" in ONLY_DECIMAL and not re.fullmatch(r"\+?[0-9]+", value):
        return "a whole number, in decimal digits only"
    lowest, highest = LOWEST.get(key, 0), HIGHEST.get(f"{tag} {key}", HIGHEST[key])
    if number is None or not lowest <= number <= highest:
        return f"a number from {lowest} to {highest if highest < PAGE_SIZE else hex(highest)}"
    return None
