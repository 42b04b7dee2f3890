"""docs/reference/keys.md, from the JSON schema of the experiment's models."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from coresweep.model.experiment import Experiment
from manual.page import Page, Section

Schema = dict[str, Any]

TYPES = {"integer": "whole number", "number": "number", "string": "text", "boolean": "flag"}
BOUNDS = {
    "minimum": "from",
    "exclusiveMinimum": "above",
    "maximum": "to",
    "exclusiveMaximum": "below",
}
# These are taken out of the file before it meets a model.
OUTSIDE = {
    "`[variants.NAME]` and `extends`": "Several keys changed at once, and an experiment that "
    "starts from another: see [variants](experiments.md#variants)",
    "Other tables and files": "`[figure]`, `[[findings]]` and `[[published]]` are a "
    "[study's](studies.md#declaring-a-figure). A [lab file](labs.md), a "
    "[machine profile](simulator.md#machine-profiles) and a [calibration plan](calibration.md) "
    "have keys of their own",
}


def keys_page() -> Page:
    return Page(
        "Keys",
        "Every key of an [experiment](experiments.md). A flag is `true` or `false`",
        "the keys' descriptions in bench/coresweep/model/",
        ("key", "type", "default", "range", "meaning"),
        [*sections_of(Experiment), *(Section(title, text, []) for title, text in OUTSIDE.items())],
    )


def sections_of(model: type[BaseModel]) -> Iterator[Section]:
    schema = model.model_json_schema()
    for name, table in schema["properties"].items():
        yield from _sections(name, table, schema["$defs"])


def _sections(path: str, field: Schema, models: dict[str, Schema]) -> Iterator[Section]:
    path, keys = _table(path, field, models)
    inner = {name: each for name, each in keys.items() if _table(name, each, models)[1]}
    rows = [_row(name, each) for name, each in keys.items() if name not in inner]
    yield Section(f"`[{path}]`", field.get("description", ""), rows)
    for name, each in inner.items():
        yield from _sections(f"{path}.{name}", each, models)


def _table(path: str, field: Schema, models: dict[str, Schema]) -> tuple[str, dict[str, Schema]]:
    """Its header and its keys; none, if it is a plain value."""
    for form in _forms(field):
        for header, each in (
            (path, form),
            (f"{path}.NAME", form.get("additionalProperties")),
            (f"[{path}]", form.get("items")),
        ):
            if isinstance(each, dict) and "$ref" in each:
                model = models[each["$ref"].rpartition("/")[2]]
                return header, {
                    name: key | {"required": name in model.get("required", ())}
                    for name, key in model["properties"].items()
                }
    return path, {}


def _forms(field: Schema) -> list[Schema]:
    """TOML has no null: a key that may be None is one that may be left out."""
    forms = field.get("anyOf") or field.get("allOf") or [field]
    return [form for form in forms if form.get("type") != "null"]


def _row(name: str, field: Schema) -> tuple[str, ...]:
    default = "required" if field["required"] else _value(field.get("default"))
    return f"`{name}`", _type(field), default, _range(field), field.get("description", "")


def _items(form: Schema) -> Schema:
    items = form.get("items", form.get("additionalProperties"))
    return items if isinstance(items, dict) else {}


def _type(field: Schema) -> str:
    def of(form: Schema) -> str:
        if whole := {"array": "list", "object": "table by name"}.get(form.get("type", "")):
            return f"{whole}, each {_type(_items(form))}"
        return TYPES.get(form.get("type", ""), "several")

    return " or ".join(dict.fromkeys(map(of, _forms(field))))


def _range(field: Schema) -> str:
    def of(form: Schema) -> str:
        if _items(form):
            return _range(_items(form))
        if "enum" in form or "const" in form:
            return ", ".join(map(_value, form.get("enum") or [form["const"]]))
        words = " ".join(f"{word} {form[key]:,}" for key, word in BOUNDS.items() if key in form)
        return words.removeprefix("from ") if "maximum" in form else words

    return " or ".join(filter(None, map(of, _forms(field))))


def _value(value: object) -> str:
    return "none" if value in (None, {}, []) else f"`{json.dumps(value)}`"
