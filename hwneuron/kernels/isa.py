"""The instruction sets that kernels are generated for, and which of them this CPU runs."""

import os
import platform
from functools import cache
from typing import NamedTuple

import llvmlite.binding as llvm

from hwneuron.errors import HwNeuronError, one_of


class Isa(NamedTuple):
    name: str
    vector_bits: int
    registers: int
    cpu: str = "generic"
    features: tuple[str, ...] = ()

    @property
    def x86(self) -> bool:
        return bool(self.features)

    @property
    def vnni(self) -> bool:
        return self.name.endswith("vnni")


_AVX2 = ("avx2", "fma", "bmi2")
_AVX512 = (*_AVX2, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
ISAS = {
    isa.name: isa
    for isa in (
        Isa("avx512vnni", 512, 32, "x86-64-v4", (*_AVX512, "avx512vnni")),
        Isa("avx512", 512, 32, "x86-64-v4", _AVX512),
        Isa("avxvnni", 256, 16, "x86-64-v3", (*_AVX2, "avxvnni")),
        Isa("avx2", 256, 16, "x86-64-v3", _AVX2),
        Isa("portable", 128, 32 if platform.machine().lower() in ("aarch64", "arm64") else 16),
    )
}


@cache
def available_isas() -> tuple[str, ...]:
    """The instruction sets that this CPU runs, fastest first."""
    x86 = llvm.get_process_triple().startswith("x86_64")
    host = llvm.get_host_cpu_features() if x86 else {}
    return tuple(name for name, isa in ISAS.items() if all(map(host.get, isa.features)))


def choose_isa(name: str | None = None) -> Isa:
    """The named instruction set, else the one in HWNEURON_ISA, else the fastest."""
    available = available_isas()
    name = one_of("instruction set", name or os.environ.get("HWNEURON_ISA") or available[0], ISAS)
    if name not in available:
        raise HwNeuronError(f"this CPU cannot run {name}; it runs {', '.join(available)}")
    return ISAS[name]
