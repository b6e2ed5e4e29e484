"""The description of an activation unit: a pure map from input codes to output codes."""

from dataclasses import dataclass

from hwneuron.design.circuit import Circuit, Node
from hwneuron.errors import HwNeuronError
from hwneuron.fixed.format import Format
from hwneuron.reference.activation import Activation


@dataclass(frozen=True, eq=False)
class UnitSpec:
    """`kind` names the scheme, such as "table"; `description` adds its sizes, in a few words.

    `function` is what the unit approximates, or None for a user's own Python function.
    """

    kind: str
    description: str
    function: Activation | None
    input: Format
    output: Format
    circuit: Circuit

    def __post_init__(self) -> None:
        if self.circuit.input_span != self.input.span:
            raise HwNeuronError(f"the unit's circuit was not built for {self.input} input")
        if not self.output.span.holds(self.circuit.spans[-1]):
            raise HwNeuronError(
                f"the unit's circuit can give codes outside its output format, {self.output}"
            )

    @property
    def is_identity(self) -> bool:
        return len(self.circuit.nodes) == 1 and self.input.same_codes(self.output)

    @property
    def stores(self) -> list[tuple[Node, int, int]]:
        """Each table and stored constant, with its number of entries and their width."""
        return [
            (node, 1, span.width)
            if node.table is None
            else (node, len(node.table), max(span.width, node.value))
            for node, span in zip(self.circuit.nodes, self.circuit.spans, strict=True)
            if node.stored or node.table is not None
        ]

    @property
    def memory_bits(self) -> int:
        """Every stored bit: entries, slopes, shift counts, breakpoints and other constants."""
        return sum(count * width for _, count, width in self.stores)
