"""Fitting a machine profile to measurements. See docs/reference/calibration.md."""
