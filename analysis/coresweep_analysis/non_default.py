"""The settings that an experiment changed from their defaults, and did not sweep."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from coresweep.model.client_table import Client
from coresweep.model.roles import ROLES
from coresweep.model.system_table import System
from coresweep.model.traffic_table import Traffic
from coresweep.model.wire import Wire
from coresweep.store.record import Settings
from coresweep.support.files import flattened
from coresweep_analysis.results import Results

SCHEDULING = ("priority", "budget_us", "period_us")
# A figure already names these in words, or they say only how a point is measured.
OF_THE_SYSTEM = System.model_fields.keys() - {
    *("os", "engine", "image", "machine", "board", "kernel", "link_mbps", "pipeline", "driver"),
    *("muxes", "tx_policy", "placement", "search_path", "leave_out", "stub", "data_path"),
}
OF_THE_TRAFFIC = ("wire_loss_percent", "connections", "tcp_nodelay", "max_loss_percent")
OF_A_CLIENT = ("rx_queue", "tx_queue", "rx_mux_queue", "tx_mux_queue", "tx_copier")


def non_default_settings(results: Results) -> Settings:
    tables = [
        ("system", System(), OF_THE_SYSTEM),
        ("traffic", Traffic(), OF_THE_TRAFFIC),
        ("wire", Wire(), Wire.model_fields),
        *((f"clients.{name}", Client(), OF_A_CLIENT) for name in results.clients),
    ]
    changed = dict(flattened({"components": _components(results)}))
    for path, defaults, keys in tables:
        changed |= _changed(results, path, defaults, keys)
    return tuple(
        (key, _text(value))
        for key, value in changed.items()
        if not isinstance(value, dict) and not results.varies(key)
    )


def _changed(results: Results, path: str, defaults: BaseModel, keys: Any) -> dict[str, Any]:  # noqa: ANN401
    saved = results.setting("experiment", *path.split(".")) or {}
    return {
        f"{path}.{key}": value
        for key, value in saved.items()
        if key in keys and value is not None and value != getattr(defaults, key)
    }


def _components(results: Results) -> dict[str, Any]:
    """An older manifest has only each component's resolved scheduling."""
    given: dict[str, Any] | None = results.setting("component_settings")
    return dict(_rescheduled(results)) if given is None else given


def _rescheduled(results: Results) -> Iterator[tuple[str, dict[str, int]]]:
    if results.setting("experiment", "system", "external"):
        return
    for role in ROLES.values():
        for name in dict.fromkeys(role.name.replace("{client}", each) for each in results.clients):
            saved = results.setting("experiment", "components", name) or {}
            if own := {
                k: saved[k] for k in SCHEDULING if k in saved and saved[k] != getattr(role, k)
            }:
                yield name, own


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
