"""An experiment's keys, values and placements in words, for readers who never saw its file."""

import re
from collections.abc import Iterable, Sequence

from coresweep.model.keys import FILE, OS, PLACEMENT, POLICY, VARIANT
from coresweep.model.roles import ROLES, WITH_THE_DRIVER
from coresweep.store.record import LINUX, Record
from coresweep_analysis import wording
from coresweep_analysis.results import Results

# By the last part of a key. Any other is its own name, less its unit.
NOUNS = {
    "load_mbps": "offered load",
    "os": "operating system",
    "app": "application",
    "machine": "machine profile",
    "link_mbps": "link rate",
    "tx_inflight": "Tx limit in flight",
    "batch": "batch size",
    "wake": "way of waking",
    "poll_us": "polling time",
    "think_us": "think time",
    "on_us": "burst length",
    "off_us": "gap between bursts",
    "at_ms": "time",
    "every_ms": "interval",
    "outstanding": "outstanding requests",
    "rx_coalesce_frames": "Rx coalescing",
    "tx_coalesce_frames": "Tx coalescing",
    "rx_coalesce_us": "Rx coalescing delay",
    "tx_coalesce_us": "Tx coalescing delay",
    "max_warmup_packets": "longest warm-up",
    "max_window_packets": "longest window",
    "broadcasts_per_s": "broadcasts",
}
# By the end of a key's name, besides wording.UNITS.
UNITS = wording.UNITS | {
    **{"_per_s": "a second", "_ms": "ms", "_s": "s", "_percent": "%", "_bytes": "bytes"},
    **{"_frames": "frames", "batch": "frames", "_pool": "buffers", "_ring": "descriptors"},
    "_packets": "packets",
}
UNIT_IN_NAME = re.compile(r"_(mbps|us|ns|ms|s|percent|bytes)$")
SPELLINGS = {word.lower(): word for word in ("Tx", "Rx", "seL4", "Linux", "Poisson", "CoDel")} | {
    word.lower(): word
    for word in ("ARP", "FCS", "FIFO", "FQ", "IP", "KV", "LIFO", "MAC", "RTT", "SMP", "TCP", "UDP")
}
FLAGS = {"true": "on", "false": "off"}
SPEAK_FOR_THEMSELVES = (PLACEMENT, POLICY, VARIANT, OS, FILE)
REST_FROM = 4  # components on the fullest core
PLACEMENT_NOTE = "ARP and the timer share the driver's core, unless they are named."


def capitalised(text: str) -> str:
    first = text.partition(" ")[0]
    return text if first in SPELLINGS.values() else text[:1].upper() + text[1:]


def name_words(name: str) -> str:
    """Of a name such as `round_robin`. Any other text is somebody's own, and stays as it is."""
    if not re.fullmatch(r"[a-z][a-z\d]*(_[a-z\d]+)*", name):
        return name
    return " ".join(SPELLINGS.get(word, word) for word in name.split("_"))


def component_words(results: Results, name: str) -> str:
    for role in ROLES.values():
        for client in results.clients if role.per_client else ():
            if name == role.name.format(client=client):
                kind = role.name.replace("{client}", "").strip("_") or "client"
                return f"{name_words(kind)} {client}"
    halves = {"driver_tx": "Tx driver", "*": "the rest"}
    return halves.get(name) or name_words(name).replace("mux free", "free-buffer mux")


def _key_parts(results: Results, key: str) -> tuple[str, str]:
    """Its words, and its unit if it has one."""
    table, *middle, last = key.split(".") if "." in key else ("", key)
    noun = NOUNS.get(last) or name_words(UNIT_IN_NAME.sub("", last))
    unit = next((unit for end, unit in UNITS.items() if f"_{last}".endswith(end)), "")
    if middle and table in ("clients", "components", "crashes"):
        owner = f"client {middle[0]}" if table == "clients" else component_words(results, middle[0])
        owner += "'s" * (owner.rpartition(" ")[2] in (*results.clients, middle[0]) and " " in owner)
        noun = f"{owner} {'crash ' * (table == 'crashes')}{noun}"
    elif middle:
        noun = f"{noun} of {middle[0]}"
    return noun, unit


def key_label(results: Results, key: str) -> str:
    """For an axis, such as "Driver budget (µs)"."""
    if key == results.load_key == results.x_key:
        return wording.x_label(results)
    words, unit = _key_parts(results, key)
    return capitalised(f"{words} ({unit})" if unit else words)


def placement_words(results: Results, placement: str) -> str:
    """Of a placement in which group i is core i."""
    if placement == LINUX:
        return "Linux"
    cores = {n: group.split("+") for n, group in enumerate(placement.split("|")) if group}
    if len(cores) == 1:
        return f"all on core {next(iter(cores))}"
    fullest = max(map(len, cores.values()))
    full = [names for names in cores.values() if len(names) == fullest]
    # Only one core can be the rest, and it must not hide a component that left the driver.
    shortens = fullest >= REST_FROM and len(full) == 1 and not {*full[0]} & {*WITH_THE_DRIVER}

    def held(names: list[str]) -> str:
        if shortens and names is full[0] and "*" not in placement:
            return "the rest"
        return ", ".join(component_words(results, name) for name in names)

    return "; ".join(f"core {n}: {held(names)}" for n, names in cores.items())


def setting_words(results: Results, key: str, points: Sequence[Record]) -> str:
    """The key's value at these points, which share it, such as "driver budget 200 µs"."""
    value = points[0].swept[key]
    if key == PLACEMENT:
        placed = next((point for point in points if point.components), points[0])
        spelt = placed.placement_by_core if placed.components else placed.placement
        return placement_words(results, spelt) if spelt else name_words(value)
    if key == "target":
        return wording.target_name(results, points[0])
    if key in SPEAK_FOR_THEMSELVES:
        return name_words(value)
    words, unit = _key_parts(results, key)
    if key in results.numeric or value.isdigit():
        return f"{words} {value} {unit}".replace(" %", "%").strip()
    return f"{words}: {FLAGS.get(value) or name_words(value)}"


def settings_words(results: Results, keys: Iterable[str], points: Sequence[Record]) -> str:
    parts = [setting_words(results, key, points) for key in keys]
    return ("; " if any("," in part or ";" in part for part in parts) else ", ").join(parts)


def settings_label(results: Results, keys: Sequence[str], points: Sequence[Record]) -> str:
    """For a legend. A variant's or a file's name keeps its case, since it may be a client's."""
    words = settings_words(results, keys, points)
    return words if keys and keys[0] in (VARIANT, FILE) else capitalised(words)
