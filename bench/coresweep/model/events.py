"""The tables that say what happens during a run. docs/reference/restart.md explains them."""

from typing import Annotated

from pydantic import Field

from coresweep.support.files import Table

LONGEST_MS = 3_600_000

Milliseconds = Annotated[float, Field(ge=0.001, le=LONGEST_MS)]


class Timeline(Table):
    duration_ms: Annotated[float, Field(ge=10, le=LONGEST_MS)] | None = Field(
        default=None,
        description="run until this long after boot, with no warm-up, and record throughput over "
        "time. With crashes, changes or a link that drops, the default is 30 ms past the last",
    )
    step_ms: Milliseconds | None = Field(
        default=None,
        description="what each row of `timeline.csv` spans. By default, a hundredth of the run",
    )


class Crash(Table):
    at_ms: Milliseconds = Field(description="when the component is made to fault, after boot")
    every_ms: Annotated[float, Field(ge=1, le=LONGEST_MS)] | None = Field(
        default=None, description="crash it again this often, until the run ends"
    )
    jitter_ms: float = Field(
        default=0,
        ge=0,
        le=LONGEST_MS,
        description="each crash is up to this much later, by `traffic.seed`",
    )


class Change(Table):
    at_ms: Milliseconds = Field(description="when the Tx mux changes, after boot")
    tx_policy: str | None = Field(default=None, description="the policy from then on")
    tx_limits: bool | None = Field(
        default=None, description="whether limits hold under every policy from then on"
    )
    tx_limit_mbps: dict[str, Annotated[float, Field(ge=0, le=100_000)]] = Field(
        default={}, description="new limits by client, such as `{a = 100}`. 0 lifts one"
    )
    tx_priority: dict[str, Annotated[int, Field(ge=-1_000_000, le=1_000_000)]] = Field(
        default={}, description="new priorities by client"
    )
