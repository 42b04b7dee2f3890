"""The parameters that a C file declares with lib/param.h, and the values given to them."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from coresweep.support.errors import InputError, suggest

LONGEST_NAME = 47  # NAME_SIZE in lib/config.h, less the terminator
WIDEST = -(2**63) + 1, 2**63 - 1
NOT_CODE = re.compile(r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S)
DECLARATION = re.compile(r"\b(PORT_)?PARAM\s*\(([^)]*)\)")
NUMBER = r"\s*,\s*([-+]?(?:0[xX][0-9a-fA-F]+|[1-9][0-9]*|0))[uUlL]*"


@dataclass(frozen=True)
class Param:
    name: str
    default: int
    least: int
    most: int
    per_port: bool


class Value(NamedTuple):
    name: str
    value: int
    port: int | None = None


def code_of(source: bytes) -> str:
    """Without its comments and strings."""
    return NOT_CODE.sub(" ", source.decode(errors="replace"))


def declared_in(code: str) -> Iterator[Param]:
    for found in DECLARATION.finditer(code):
        terms = re.fullmatch(rf"\s*(\w+){NUMBER}(?:{NUMBER}{NUMBER})?\s*", found[2], re.ASCII)
        if not terms or len(terms[1]) > LONGEST_NAME:
            raise InputError(
                f"{found[0]} should have a name of up to {LONGEST_NAME} characters and plain whole "
                "numbers, as in PARAM(rules, 100) or, with a range, PARAM(rules, 100, 0, 4096)"
            )
        default, *ends = (int(each, 0) for each in terms.groups()[1:] if each)
        least, most = ends or WIDEST
        if not WIDEST[0] <= least <= default <= most <= WIDEST[1]:
            raise InputError(f"{found[0]} has a default that is outside its range")
        yield Param(terms[1], default, least, most, bool(found[1]))


def checked(table: str, name: str, value: int, params: Iterable[Param]) -> list[Param]:
    """Those of `params` that take this value."""
    own = [each for each in params if each.name == name]
    for each in own:
        if not each.least <= value <= each.most:
            raise InputError(
                f"{table}.params.{name}: should be from {each.least:,} to {each.most:,}, "
                f"not {value:,}"
            )
    return own


def unknown(table: str, name: str, params: Iterable[Param]) -> InputError:
    names = list(dict.fromkeys(each.name for each in params))
    advice = suggest(name, names) if names else "it has none"
    return InputError(f"{table}.params.{name}: its code declares no such PARAM; {advice}")
