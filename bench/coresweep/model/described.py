"""A key with its meaning, from which docs/keys.md is made."""

from typing import Any

from pydantic import Field


def key(default: object, meaning: str, *, ge: float | None = None, le: float | None = None) -> Any:  # noqa: ANN401
    """`meaning` is Markdown, with links from docs/. The page adds the type, default and range."""
    return Field(default=default, description=meaning, ge=ge, le=le)
