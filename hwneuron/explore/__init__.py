"""Calibration, comparison, error attribution and search."""
