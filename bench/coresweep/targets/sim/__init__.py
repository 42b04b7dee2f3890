"""The `sim` target."""
