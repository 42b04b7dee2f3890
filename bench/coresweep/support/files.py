"""Reading a TOML file into a model, with errors that name the key and what would be right."""

import copy
import io
import json
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from coresweep.support.errors import InputError, suggest, writing_to

MAX_FILE_MB = 32
MAX_DEPTH = 20

Document = dict[str, Any]
Model = TypeVar("Model", bound=BaseModel)


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


def expanded(path: str) -> str:
    if (text := os.path.expandvars(path)).startswith("$"):
        raise InputError(f"{text.partition('/')[0]} is not set")
    return text


def read_plain_file(path: Path, largest_mb: int) -> bytes:
    """A pipe might never end."""
    if not S_ISREG(path.stat().st_mode):
        raise InputError(f"{path.name} should be a plain file")
    return read_bytes(path, largest_mb)


def read_bytes(path: Path, most_mb: int = MAX_FILE_MB) -> bytes:
    try:
        with path.open("rb") as file:  # not by its size, which a pipe or a device lacks
            content = file.read(most_mb * 10**6 + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{str(path)!r}: is no file's name") from error
    if len(content) > most_mb * 10**6:
        raise InputError(f"{path}: is larger than the limit of {most_mb} MB; is it the right file?")
    return content


def read_text(path: Path, most_mb: int = MAX_FILE_MB) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(read_bytes(path, most_mb)), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_toml(path: Path) -> Document:
    text = read_text(path)
    try:
        return parse_toml(text)
    except ValueError as error:
        raise InputError(f"{path}: not valid TOML: {error}{_culprit(text, str(error))}") from error


def _culprit(text: str, error: str) -> str:
    """What a word processor or a Windows path has put there, which an editor may not show."""
    if not (found := re.search(r"at line (\d+), column (\d+)", error)):
        return ""
    line, column = text.split("\n")[int(found[1]) - 1], int(found[2])
    if "\\" in line[:column]:
        return "; write a path with / or in 'single quotes'"
    character = line[column - 1 : column]
    if character.isascii():
        return ""
    return f"; there is a {unicodedata.name(character, ascii(character)).lower()}; type it anew"


def parse_toml(text: str) -> Document:
    """Whatever is wrong with it, the error is a ValueError."""
    with suppress(RecursionError):
        document = tomllib.loads(text)
        level: list[Any] = [document]
        for _ in range(MAX_DEPTH):
            lists = (each.values() if isinstance(each, dict) else each for each in level)
            level = [value for each in lists for value in each if isinstance(value, dict | list)]
        if not level:
            return document
    raise ValueError(f"tables or lists are nested over {MAX_DEPTH} deep")


def toml_text(value: object) -> str:
    """On one line, as --set takes it."""
    if isinstance(value, dict):
        pairs = (f"{toml_text(key)} = {toml_text(each)}" for key, each in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(toml_text, value))}]"
    return json.dumps(value, ensure_ascii=False)


def as_table(value: object, where: str) -> Document:
    if not isinstance(value, dict):
        raise InputError(f"{where}: should be a table, not {value!r}")
    return value


def flattened(
    table: Document, prefix: str = "", whole: tuple[str, ...] = ()
) -> Iterator[tuple[str, Any]]:
    """Each value by its dotted path. A table whose path is in `whole` counts as one value."""
    for key, value in table.items():
        if isinstance(value, dict) and prefix + key not in whole:
            yield from flattened(value, f"{prefix}{key}.", whole)
        else:
            yield prefix + key, value


def nested(values: Mapping[str, Any], base: Document | None = None) -> Document:
    """A copy of `base`, with these values at their dotted paths."""
    document = copy.deepcopy(base or {})
    for key, value in values.items():
        *tables, last = key.split(".")
        table = document
        for name in tables:
            table = table.setdefault(name, {})
        table[last] = value
    return document


def merged(base: Document, changes: Document, whole: tuple[str, ...] = ()) -> Document:
    """Tables are merged key by key, but one whose key is in `whole` is replaced."""
    return base | {
        key: merged(base[key], value, whole)
        if isinstance(value, dict) and isinstance(base.get(key), dict) and key not in whole
        else value
        for key, value in changes.items()
    }


def validate(model: type[Model], document: Document) -> Model:
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise InputError("; ".join(_explain(model, e) for e in error.errors())) from error


def _table_of(model: type[BaseModel], key: str) -> tuple[type[BaseModel], bool] | None:
    """The model under this key, and whether there is a level of the user's own names between."""
    annotation = model.model_fields[key].annotation
    for candidate in (annotation, *get_args(annotation)):
        if isinstance(candidate, type) and issubclass(candidate, BaseModel):
            return candidate, get_origin(annotation) in (dict, list)
    return None


def _unknown_key(model: type[BaseModel], location: list[str]) -> str:
    *tables, key = location
    here = model
    while tables and (found := _table_of(here, tables[0])):
        here, named = found
        tables = tables[2 if named else 1 :]
    for name in model.model_fields:
        if (found := _table_of(model, name)) and key in found[0].model_fields:
            return f"unknown key; {key} belongs in [{name}{'.NAME' if found[1] else ''}]"
    return f"unknown key; {suggest(key, here.model_fields)}"


def _explain(model: type[BaseModel], error: ErrorDetails) -> str:
    location = [str(part) for part in error["loc"]]
    if error["type"] == "extra_forbidden":
        problem = _unknown_key(model, location)
    elif error["type"] == "missing":
        problem = "is missing"
    elif error["type"] == "value_error":
        problem = str(error["ctx"]["error"])
    elif error["type"] in ("model_type", "dict_type"):
        problem = f"should be a table, not {error['input']!r}"
    else:
        problem = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}"
        if isinstance(error["input"], list):
            problem += " (lists of values go in [sweep])"
    return f"{'.'.join(location)}: {problem}"


def key(default: object, meaning: str, *, ge: float | None = None, le: float | None = None) -> Any:  # noqa: ANN401
    """`meaning` is Markdown, with links from docs/. The page adds the type, default and range."""
    return Field(default=default, description=meaning, ge=ge, le=le)


def write_whole(path: Path, text: str) -> None:
    """The file appears whole or not at all, even if the disk fills or we are killed."""
    staged = path.with_name(".staged")
    path.parent.mkdir(exist_ok=True)
    try:
        with writing_to(path), staged.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        staged.replace(path)
    finally:
        staged.unlink(missing_ok=True)
