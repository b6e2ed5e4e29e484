"""A memory's contents as text. Negative codes are in two's complement."""

import numpy as np
from numpy.typing import NDArray

from hwneuron.hardware.fpga.memory import Memory

_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def mem_text(memory: Memory) -> str:
    """For $readmemh: one word of plain hex on each line."""
    return "".join(map(_hex_lines, memory.slabs()))


def _hex_lines(bits: NDArray[np.uint8]) -> str:
    nibbles = np.pad(bits, [(0, 0), (0, -bits.shape[1] % 4)]).reshape(len(bits), -1, 4)
    digits = _DIGITS[(nibbles @ np.array([1, 2, 4, 8], np.uint8))[:, ::-1]]
    return np.pad(digits, [(0, 0), (0, 1)], constant_values=ord("\n")).tobytes().decode()


def coe_text(memory: Memory) -> str:
    """For AMD's Block Memory Generator."""
    words = mem_text(memory).rstrip().replace("\n", ",\n")
    return f"memory_initialization_radix=16;\nmemory_initialization_vector=\n{words};\n"


def mif_text(memory: Memory) -> str:
    """For Intel's Quartus."""
    words = "".join(f"{at} : {word};\n" for at, word in enumerate(mem_text(memory).split()))
    return (
        f"WIDTH={memory.width};\nDEPTH={memory.depth};\nADDRESS_RADIX=UNS;\nDATA_RADIX=HEX;\n"
        f"CONTENT BEGIN\n{words}END;\n"
    )
