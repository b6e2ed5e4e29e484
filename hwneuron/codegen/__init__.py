"""Verilog, C and memory files for a design, and the checks that they match it."""
