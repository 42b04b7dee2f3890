"""[variants.NAME]: named settings that differ in several keys at once."""

import re
from dataclasses import dataclass
from typing import Any

from coresweep.model.keys import WHOLE_TABLES
from coresweep.support.errors import InputError
from coresweep.support.files import Document, as_table, flattened

Axes = dict[str, list[Any]]


@dataclass(frozen=True)
class Variant:
    name: str
    settings: dict[str, Any]  # by dotted path

    @property
    def table(self) -> str:
        return f'variants."{self.name}"'

    def divided(self, axes: Axes) -> tuple[dict[str, Any], Axes]:
        """Its fixed settings, and the sweep with its own values in place of the common ones."""
        fixed, own = {}, dict(axes)
        for key, value in self.settings.items():
            if key not in axes:
                fixed[key] = value
            elif value == []:
                raise InputError(f'{self.table}."{key}": is empty; list at least one value')
            else:
                own[key] = value if isinstance(value, list) else [value]
        return fixed, own


def take_variants(document: Document) -> list[Variant]:
    """Out of the document."""
    tables = document.pop("variants", {})
    if not isinstance(tables, dict):
        raise InputError(f"variants: should be tables such as [variants.NAME], not {tables!r}")
    variants = []
    for name, table in tables.items():
        variant = Variant(name, {})
        # It has to come back from a CSV cell unchanged, and be no formula there.
        if not re.fullmatch(r"\w(.*\S)?", name) or not name.isprintable():
            raise InputError(
                f"variants.{name!r}: a variant's name is one line that starts with a letter or a "
                "digit and ends with no space"
            )
        for key, value in flattened(as_table(table, variant.table), whole=WHOLE_TABLES):
            if key in variant.settings:
                raise InputError(f'{variant.table}."{key}": is given twice')
            variant.settings[key] = value
        variants.append(variant)
    return variants
