"""Serial, SIMD and systolic organisations of one layer, as plain data."""

from hwneuron.hardware.timetable import ORGANISATIONS, Slot, Timetable, timetable

__all__ = ["ORGANISATIONS", "Slot", "Timetable", "timetable"]
