"""Verilog, C and memory images, and the checks that they match the model."""
