"""Targets as data, with their cycle and cost models."""
