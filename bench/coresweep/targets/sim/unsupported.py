"""What Microkit allows in a description, and the fast engine lacks."""

import xml.etree.ElementTree as ET

from coresweep.model.system_file import number
from coresweep.support.errors import InputError

# By the path to the element that asks for each.
FEATURES = {
    "domains": "domain scheduler, <domains>,",
    "virtual_machine": "<virtual_machine>",
    "cspace/cap_vspace": "<cap_vspace>",
    ".[@smc='true']": 'smc="true"',
    ".[@prefill_bootinfo]": "prefill_bootinfo",
}
# The first is seL4's own least budget, and the rest are the sizes of the model's tables.
RANGES = {
    ("protection_domain", "budget"): range(20, 2**64),
    ("protection_domain", "id"): range(62),
    ("irq", "irq"): range(1020),
    ("cap_sc", "slot"): range(64),
    ("cap_tcb", "slot"): range(64),
}
MAX_REGIONS = 4096


def refuse_unsupported(root: ET.Element) -> None:
    if len(root.findall("memory_region")) > MAX_REGIONS:
        raise InputError(f"the fast engine has room for only {MAX_REGIONS} memory regions")
    for element in root.iter():
        name = f"{element.attrib['name']}: " if "name" in element.attrib else ""
        for path, feature in FEATURES.items():
            if element.find(path) is not None:
                way = "name the domain in system.leave_out, " * (element.tag == "protection_domain")
                raise InputError(
                    f"{name}the fast engine has no {feature} in <{element.tag}>; remove it, "
                    f"{way}or run the system on the real kernel"
                )
        for key, value in element.attrib.items():
            allowed = RANGES.get((element.tag, key))
            if allowed is not None and number(element, key) not in allowed:
                limit = f"below {allowed.stop}" if not allowed.start else f"{allowed.start} or more"
                raise InputError(
                    f'{name}the fast engine has no {key}="{value}" in <{element.tag}>; it should '
                    f"be {limit}"
                )
