"""Fitting a machine profile to measurements. See docs/calibration.md."""
