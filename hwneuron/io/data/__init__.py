"""Samples and their labels, from tables and arrays."""
