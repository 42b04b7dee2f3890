"""--set KEY=VALUE: one value for a key, whatever the file gives or sweeps."""

from collections.abc import Iterable, Mapping
from typing import Any

from coresweep.model.keys import VARIANT, WHOLE_TABLES
from coresweep.support.errors import InputError, suggest
from coresweep.support.files import Document, as_table, flattened, nested, parse_toml
from coresweep.support.text import check_printable


def parse_settings(pairs: Iterable[str]) -> dict[str, Any]:
    """A value is as in TOML, but text needs no quotes."""
    settings = {}
    for pair in pairs:
        key, equals, text = (part.strip() for part in pair.partition("="))
        if not (key and equals):
            raise InputError(f"--set {pair}: should be KEY=VALUE, such as traffic.load_mbps=300")
        check_printable(key + text, "--set")
        try:
            settings[key] = text if key == VARIANT else parse_toml(f"v = {text}")["v"]
        except ValueError:
            settings[key] = text
    return settings


def overridden(document: Document, settings: Mapping[str, Any]) -> Document:
    """A key that was swept still has its column."""
    if not settings:
        return document
    values = dict(settings)
    document = nested({}, document)
    axes = _flat(document.get("sweep", {}), "sweep")
    variants, varied = document.get("variants", {}), set(axes)
    if (name := values.pop(VARIANT, None)) is not None:
        if not variants or not isinstance(variants, dict):
            raise InputError(f"--set {VARIANT}={name}: the experiment has no [variants.NAME]")
        if name not in variants:
            raise InputError(f"--set {VARIANT}={name}: no such variant; {suggest(name, variants)}")
        variants = {name: variants[name]}
    if variants and isinstance(variants, dict):
        document["variants"] = {
            name: {k: v for k, v in _flat(table, f"variants.{name}").items() if k not in values}
            for name, table in variants.items()
        }
        varied.update(*document["variants"].values())
    for key in values:
        if whole := next((each for each in varied if key.startswith(f"{each}.")), None):
            raise InputError(f"--set {key}: a sweep or a variant replaces all of {whole}; set that")
    document["sweep"] = axes | {key: [value] for key, value in values.items() if key in axes}
    clients = as_table(document.setdefault("clients", {"a": {}}), "clients")
    for key in values:
        table, name, *_ = *key.split("."), ""
        if table == "clients" and name not in clients:
            raise InputError(f"--set {key}: no such client; {suggest(name, clients)}")
    try:
        return nested(values, document)
    except (TypeError, AttributeError) as error:
        raise InputError(f"--set: a key of {', '.join(values)} is no setting's path") from error


def _flat(table: object, where: str) -> Document:
    return dict(flattened(as_table(table, where), whole=WHOLE_TABLES))
