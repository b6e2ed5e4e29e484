"""LLVM values with Python's operators, so that kernels read as the arithmetic they do."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import ir

from hwneuron.arithmetic.integers import clamp, if_negative


@cache
def type_bits(kind: str) -> int:
    """The width of an element type. Types are named i8..i128, u8..u64, f32 and f64."""
    return int(kind[1:])


def llvm_type(kind: str, lanes: int = 0) -> Any:
    """The LLVM type of `lanes` elements, or of a scalar for 0."""
    floats = {"f32": ir.FloatType, "f64": ir.DoubleType}
    element = floats[kind]() if kind in floats else ir.IntType(type_bits(kind))
    return ir.VectorType(element, lanes) if lanes else element


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call an intrinsic or a C library function, declaring it on first use."""
    function = builder.module.globals.get(name) or ir.Function(
        builder.module, ir.FunctionType(result, [argument.type for argument in arguments]), name
    )
    return builder.call(function, arguments)


def _operator(signed: str, unsigned: str = "", real: str = "") -> Callable[[Vec, Any], Vec]:
    def operate(self: Vec, other: Any) -> Vec:
        left, right = self.paired(other)
        instruction = {"i": signed, "u": unsigned or signed, "f": real}[self.kind[0]]
        return left.holding(getattr(self.builder, instruction)(left.value, right.value))

    return operate


def _comparison(symbol: str) -> Callable[[Vec, Any], Vec]:
    def compare(self: Vec, other: Any) -> Vec:
        left, right = self.paired(other)
        real = "fcmp_unordered" if symbol == "!=" else "fcmp_ordered"
        instruction = {"i": "icmp_signed", "u": "icmp_unsigned", "f": real}[self.kind[0]]
        result = getattr(self.builder, instruction)(symbol, left.value, right.value)
        return Vec(self.builder, result, "u1")

    return compare


class Vec:
    """A scalar or vector value. The other operand of an operator takes its type and lanes."""

    def __init__(self, builder: Any, value: Any, kind: str) -> None:
        self.builder, self.value, self.kind = builder, value, kind
        self.lanes: int = getattr(value.type, "count", 0)

    @staticmethod
    def constant(builder: Any, number: float, kind: str, lanes: int = 0) -> Vec:
        literal = float(number) if kind[0] == "f" else int(number)
        return Vec(builder, llvm_type(kind)(literal), kind).splat(lanes)

    def holding(self, value: Any) -> Vec:
        return Vec(self.builder, value, self.kind)

    def like(self, other: Any) -> Vec:
        """`other`, a number or a value, with this one's type and at least its lanes."""
        if isinstance(other, Vec):
            return other.to(self.kind).splat(self.lanes)
        return Vec.constant(self.builder, other, self.kind, self.lanes)

    def paired(self, other: Any) -> tuple[Vec, Vec]:
        right = self.like(other)
        return self.splat(right.lanes), right

    def splat(self, lanes: int) -> Vec:
        if self.lanes or not lanes:
            return self
        empty = llvm_type(self.kind, lanes)(ir.Undefined)
        first = self.builder.insert_element(empty, self.value, ir.IntType(32)(0))
        return self.holding(
            self.builder.shuffle_vector(first, empty, llvm_type("i32", lanes)(None))
        )

    def to(self, kind: str) -> Vec:
        """Convert the value: extend by this one's signedness, or truncate."""
        grows = type_bits(kind) > type_bits(self.kind)
        if self.kind[0] == "f":
            instruction = "fpext" if kind[0] == "f" else "fptosi"
        elif kind[0] == "f":
            instruction = "sitofp" if self.kind[0] == "i" else "uitofp"
        else:
            instruction = ("sext" if self.kind[0] == "i" else "zext") if grows else "trunc"
        converted = getattr(self.builder, instruction)(self.value, llvm_type(kind, self.lanes))
        return Vec(self.builder, converted, kind)

    def view(self, kind: str) -> Vec:
        """The same bits as another type."""
        lanes = self.lanes * type_bits(self.kind) // type_bits(kind)
        return Vec(self.builder, self.builder.bitcast(self.value, llvm_type(kind, lanes)), kind)

    def intrinsic(self, name: str, *others: Any) -> Vec:
        operands = [self.like(other).value for other in others]
        full_name = f"llvm.{name}.{self.mangled}"
        return self.holding(call(self.builder, full_name, self.value.type, self.value, *operands))

    @property
    def mangled(self) -> str:
        return (f"v{self.lanes}" if self.lanes else "") + self.kind.replace("u", "i")

    def min(self, other: Any) -> Vec:
        return self._extreme("min", self < other, other)

    def max(self, other: Any) -> Vec:
        return self._extreme("max", self > other, other)

    def _extreme(self, name: str, comparison: Vec, other: Any) -> Vec:
        if self.kind[0] == "f":
            return self.where(comparison, other)
        return self.intrinsic(("s" if self.kind[0] == "i" else "u") + name, other)

    def where(self, condition: Vec, otherwise: Any) -> Vec:
        """This value where `condition` holds, and `otherwise` elsewhere."""
        chosen, other = self.splat(condition.lanes).paired(otherwise)
        return self.holding(self.builder.select(condition.value, chosen.value, other.value))

    def any(self) -> Vec:
        """Whether any lane of a comparison holds."""
        packed = self.builder.bitcast(self.value, ir.IntType(self.lanes))
        return Vec(self.builder, packed, f"u{self.lanes}").differs(0)

    __add__ = __radd__ = _operator("add", real="fadd")
    __sub__ = _operator("sub", real="fsub")
    __mul__ = _operator("mul", real="fmul")
    __floordiv__ = _operator("sdiv", "udiv")
    __and__ = _operator("and_")
    __or__ = _operator("or_")
    __xor__ = _operator("xor")
    __lshift__ = _operator("shl")
    __rshift__ = _operator("ashr", "lshr")
    __lt__ = _comparison("<")
    __le__ = _comparison("<=")
    __gt__ = _comparison(">")
    __ge__ = _comparison(">=")
    equals = _comparison("==")
    differs = _comparison("!=")

    def __bool__(self) -> bool:
        raise TypeError("a kernel's value is not known yet: branch with Emitter.when")


@clamp.register(Vec)
def _clamp(value: Vec, low: Any, high: Any) -> Vec:
    return value.max(low).min(high)


@if_negative.register(Vec)
def _if_negative(value: Vec, amount: Any) -> Vec:
    return (value >> (type_bits(value.kind) - 1)) & amount
