"""The command that runs one point again."""

import shlex
import tomllib
from functools import cache

from coresweep.model.keys import VARIANT
from coresweep.store.record import Record
from coresweep.support.files import toml_text
from coresweep_analysis.results import Results

RERUN_TARGETS = ("sim", "qemu", "board", "host")


@cache
def _is_plain(text: str) -> bool:
    """Whether --set would read it back as this text."""
    try:
        tomllib.loads(f"v = {text}")
    except tomllib.TOMLDecodeError:
        return text == text.strip()
    return False


def _typed(key: str, value: object) -> str:
    plain = isinstance(value, str) and (key == VARIANT or _is_plain(value))
    return str(value) if plain else toml_text(value)


def rerun_commands(results: Results) -> dict[int, str]:
    """By point. Empty if the folder does not say where its experiment is."""
    config, target = results.setting("config"), results.setting("target")
    if not config or target not in RERUN_TARGETS:
        return {}
    config = f"./{config}" if str(config).startswith("-") else str(config)
    given = {key: _typed(key, value) for key, value in (results.setting("settings") or {}).items()}
    texts = {
        key: {value for value in values if isinstance(value, str)}
        for key, values in (results.setting("experiment", "sweep") or {}).items()
    }

    def command(point: Record) -> str:
        swept = {k: _typed(k, cell) if cell in texts[k] else cell for k, cell in point.as_run}
        out = f"rerun/{results.name}-{target}-{point.number}"
        words = ["coresweep", "run", config, "--out", out]
        words += [] if target == "sim" else ["--target", target]
        words += [word for pair in (given | swept).items() for word in ("--set", "=".join(pair))]
        return shlex.join(words)

    return {point.number: command(point) for point in results.points}
