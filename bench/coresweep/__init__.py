"""The harness. docs/design/harness.md describes its layers."""

from coresweep.compatibility import load

__all__ = ["load"]
