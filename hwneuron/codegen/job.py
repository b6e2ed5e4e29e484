"""What is to be exported, and the files that come of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
from numpy.typing import NDArray

from hwneuron.codegen.names import check_name
from hwneuron.design.accumulation import Accumulation
from hwneuron.design.design import DesignSpec, Layer
from hwneuron.design.mac import MacSpec
from hwneuron.design.unit import UnitSpec
from hwneuron.errors import HwNeuronError, whole_number
from hwneuron.fixed.format import Format
from hwneuron.reference.network import Network

KINDS = ("verilog", "c", "mem")


class Settings(msgspec.Struct, frozen=True):
    """With the design and the input codes, these decide every file."""

    to: Literal["verilog", "c", "mem"]
    name: str
    macs: int = 1
    reloadable: bool = False
    target: str | None = None
    is_unit: bool = False

    def __post_init__(self) -> None:
        check_name(self.name, self.to)
        whole_number("macs", self.macs, 1)


@dataclass(frozen=True, eq=False)
class Job:
    """`inputs` and `expected` are the test vectors, as codes [samples, values]."""

    design: DesignSpec
    settings: Settings
    inputs: NDArray[Any]
    expected: NDArray[Any]

    @property
    def subject(self) -> DesignSpec | UnitSpec:
        return self.design.layers[0].unit if self.settings.is_unit else self.design

    @property
    def context(self) -> dict[str, Any]:
        """What every template may use."""
        design, reference = self.design, self.design.reference
        return msgspec.structs.asdict(self.settings) | {
            "design": design,
            "reference": reference,
            "shape": "-".join(map(str, reference.shape)),
            "n_in": reference.n_in,
            "n_out": reference.n_out,
            "samples": len(self.inputs),
        }


@dataclass
class Bundle:
    """Texts by file name. `facts` are the figures that the export is reported with."""

    sources: dict[str, str] = field(default_factory=dict)  # the hardware or the code
    data: dict[str, str] = field(default_factory=dict)  # weights, biases and tables
    bench: dict[str, str] = field(default_factory=dict)  # the self-test
    vectors: dict[str, str] = field(default_factory=dict)
    pages: dict[str, str] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def files(self) -> dict[str, str]:
        return self.sources | self.data | self.bench | self.vectors | self.pages


def design_around(unit: UnitSpec) -> DesignSpec:
    """A design of one neuron that computes the unit, so that it is saved and run like any other."""
    fmt = Format(unit.input.width, unit.input.frac, unit.input.signed)
    mac = MacSpec([[1]], [0], fmt, Format(1, 0, signed=False), fmt, fmt)  # type: ignore[arg-type]
    reference = Network.from_arrays([[[1.0]]], activations=[unit.function or "linear"])
    return DesignSpec((Layer(mac, unit),), reference)


def refuse_stochastic(design: DesignSpec) -> None:
    for number, layer in enumerate(design.layers, 1):
        steps = Accumulation(layer.mac)
        for signal, cast in (
            ("product", steps.product_cast),
            ("accumulator", steps.bias_cast),
            ("accumulator", steps.sum_cast),
            ("output", steps.output_cast),
        ):
            if cast.stochastic:
                raise HwNeuronError(
                    f"layer {number}'s {signal} format rounds stochastically, which cannot be "
                    "exported: its random bits depend on a sample's place in the batch, which "
                    "hardware does not know; choose a deterministic rounding such as half_even"
                )
