"""Each FPGA family's hard blocks, and how Yosys fits multipliers and memories to them."""

from dataclasses import dataclass
from typing import NamedTuple

from hwneuron.arithmetic.integers import Span
from hwneuron.errors import one_of


class RamShape(NamedTuple):
    """`blocks` is what one counts as. `cost` is Yosys's; a bit of multiplexer costs 0.5."""

    depth: int
    width: int
    blocks: float
    cost: int
    byte: int  # the fewest bits that can be written alone


class Multiplier(NamedTuple):
    """The hard blocks that a product takes, and what is left for logic to do."""

    blocks: int = 0
    partial_products: int = 0  # single bits
    adder_bits: int = 0

    def plus(self, other: "Multiplier") -> "Multiplier":
        return Multiplier(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


@dataclass(frozen=True)
class Family:
    name: str
    lut_inputs: int
    rams: tuple[RamShape, ...]
    multiplier: tuple[int, int]
    slice_width: int  # of each piece of an operand that is too wide
    narrowest_product: int
    signed_only: bool = False

    def ram(self, depth: int, width: int, *, writable: bool) -> tuple[float, int]:
        """The blocks that a memory takes, and the number of banks that its reads choose among."""
        options = []
        for shape in self.rams:
            banks = -(-depth // shape.depth)
            byte = min(shape.byte, shape.width) if writable else 1
            count = -(-banks * -(-width // byte) * byte // shape.width)
            cost = count * shape.cost + (banks - 1) * width / 2 + writable * (banks > 1) * banks / 2
            options.append((cost, count * shape.blocks, banks))
        return min(options)[1:]

    def multiplexer(self, choices: int) -> int:
        """The LUTs for each bit. Four choices take one LUT of six inputs, or two of four."""
        return -(-(choices - 1) * (2 if self.lut_inputs == 4 else 1) // 3)

    def multiply(self, x: Span, y: Span, product: int) -> Multiplier:
        """For the low `product` bits of x times y."""
        signed = min(x.low, y.low) < 0
        b, a = sorted(self._operand_width(span, signed) for span in (x, y))
        if b < 2 or product < self.narrowest_product:
            rows, columns = sorted(min(span.width, product) for span in (x, y))
            return Multiplier(partial_products=rows * columns - columns // 2)
        extra = self.signed_only and not signed
        return self._pieces(a + extra, b + extra, product)

    def _operand_width(self, span: Span, signed: bool) -> int:
        """A zero sign bit that would be a piece of its own costs nothing."""
        is_free = not self.signed_only and span.width % self.slice_width == 0
        return span.bits if signed and not is_free else span.width

    def _pieces(self, a: int, b: int, product: int) -> Multiplier:
        if product <= 0:
            return Multiplier()
        if min(a, b) < 2 or a + b < self.narrowest_product:
            return Multiplier(partial_products=min(a, product) * min(b, product))
        widest_a, widest_b = self.multiplier
        if a <= widest_a and b <= widest_b:
            return Multiplier(blocks=1)
        step = self.slice_width - self.signed_only
        if a > widest_a:
            low, high = (self.slice_width, b), (a - step, b)
        else:
            low, high = (a, self.slice_width), (a, b - step)
        upper = max(product - step, 0)
        joined = self._pieces(*low, min(product, sum(low))).plus(Multiplier(adder_bits=upper))
        return joined.plus(self._pieces(*high, min(upper, sum(high))))


def _rams(
    bits: int, widths: tuple[int, ...], blocks: float, cost: int, byte: int = 9
) -> tuple[RamShape, ...]:
    """A word of 9 bits or more has a parity bit in each byte, which adds no depth."""
    depths = (bits // (width - width // 9 * (byte == 9)) for width in widths)
    return tuple(RamShape(d, w, blocks, cost, byte) for d, w in zip(depths, widths, strict=True))


_WIDTHS = (1, 2, 4, 9, 18, 36)
_ICE40_RAMS = (*_rams(4096, (2, 4, 8), 1, 64, byte=8), *_rams(4096, (16,), 1, 64, byte=1))
_XC7_RAMS = (
    *_rams(16384, _WIDTHS, 0.5, 129),
    *_rams(32768, (*_WIDTHS, 72), 1, 257),
    *_rams(65536, (1,), 2, 513),
)
FAMILIES = {
    family.name: family
    for family in (
        Family("ice40", 4, _ICE40_RAMS, (16, 16), 16, 11),
        Family("ecp5", 4, _rams(16384, _WIDTHS, 1, 128), (18, 18), 18, 0),
        Family("xc7", 6, _XC7_RAMS, (25, 18), 18, 9, signed_only=True),
    )
}


def family_named(name: str) -> Family:
    return FAMILIES[one_of("FPGA family", name, FAMILIES)]
