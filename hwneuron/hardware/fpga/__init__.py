"""The exported Verilog as a plan, and what it takes on an FPGA."""

from hwneuron.hardware.fpga.resources import Resources, estimate

__all__ = ["Resources", "estimate"]
