"""Loops, branches, variables and memory for one generated function.

Addresses are plain 64-bit integers. A `for` over `Emitter.range` runs its Python body once, to
emit the machine loop's body.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from llvmlite import ir

from hwneuron.kernels.vector import Vec, call, llvm_type, type_bits

WORD = ir.IntType(64)


class Variable:
    """A mutable value. LLVM keeps it in a register."""

    def __init__(self, first: Vec) -> None:
        self._first = first
        with first.builder.goto_entry_block():
            self._slot = first.builder.alloca(first.value.type)
        self.set(first)

    def get(self) -> Vec:
        return self._first.holding(self._first.builder.load(self._slot))

    def set(self, value: Any) -> None:
        self._first.builder.store(self._first.like(value).value, self._slot)


class Emitter:
    """A function of 64-bit integers that returns one."""

    def __init__(self, module: Any, name: str, arguments: int) -> None:
        self.function = ir.Function(module, ir.FunctionType(WORD, [WORD] * arguments), name)
        self.function.attributes.add("noinline")
        self.function.attributes.add("nounwind")
        entry = ir.IRBuilder(self.function.append_basic_block())
        self.builder = ir.IRBuilder(self.function.append_basic_block())
        entry.branch(self.builder.block)
        self.arguments = [Vec(self.builder, value, "i64") for value in self.function.args]

    def constant(self, number: float, kind: str = "i64", lanes: int = 0) -> Vec:
        return Vec.constant(self.builder, number, kind, lanes)

    def ramp(self, kind: str, lanes: int) -> Vec:
        """The vector 0, 1, 2, ..."""
        return Vec(self.builder, llvm_type(kind, lanes)(list(range(lanes))), kind)

    def finish(self, result: Any = 0) -> None:
        self.builder.ret(self.constant(0).like(result).value)

    def when(self, condition: Vec) -> AbstractContextManager[Any]:
        return self.builder.if_then(condition.value)

    def either(self, condition: Vec) -> AbstractContextManager[Any]:
        """Yields the contexts of the two branches."""
        return self.builder.if_else(condition.value)

    def cases(self, selector: Vec, values: Sequence[int]) -> Iterator[int]:
        """Yield each value while emitting its branch. Any other value skips them all."""
        after = self.builder.append_basic_block()
        switch = self.builder.switch(selector.value, after)
        for value in values:
            self.builder.position_at_end(self.builder.append_basic_block())
            switch.add_case(selector.value.type(int(value)), self.builder.block)
            yield value
            self.builder.branch(after)
        self.builder.position_at_end(after)

    def repeat_while(self, condition: Any) -> Iterator[None]:
        """Loop while the value that `condition()` emits is true."""
        test, body, after = (self.builder.append_basic_block() for _ in range(3))
        self.builder.branch(test)
        self.builder.position_at_end(test)
        self.builder.cbranch(condition().value, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.branch(test)
        self.builder.position_at_end(after)

    def range(self, start: Any, stop: Any, step: Any = 1) -> Iterator[Vec]:
        index = Variable(self.constant(0).like(start))
        for _ in self.repeat_while(lambda: index.get() < stop):
            yield index.get()
            index.set(index.get() + step)

    def pointer(self, address: Vec, pointee: Any) -> Any:
        return self.builder.inttoptr(address.value, pointee.as_pointer())

    def load(self, address: Vec, kind: str = "i64", lanes: int = 0, mask: Vec | None = None) -> Vec:
        """Lanes outside `mask` are zero, and their memory is not touched."""
        zero = Vec(self.builder, llvm_type(kind, lanes)(None), kind)
        pointer = self.pointer(address, zero.value.type)
        if mask is None:
            return zero.holding(self.builder.load(pointer, align=1))
        operands = pointer, ir.IntType(32)(1), mask.value, zero.value
        name = f"llvm.masked.load.{zero.mangled}.p0"
        return zero.holding(call(self.builder, name, zero.value.type, *operands))

    def store(self, address: Vec, value: Vec, mask: Vec | None = None) -> None:
        pointer = self.pointer(address, value.value.type)
        if mask is None:
            self.builder.store(value.value, pointer, align=1)
        else:
            operands = value.value, pointer, ir.IntType(32)(1), mask.value
            call(self.builder, f"llvm.masked.store.{value.mangled}.p0", ir.VoidType(), *operands)

    def stack(self, size: int | Vec) -> Vec:
        """The address of `size` bytes on the stack. Call it outside any loop."""
        memory = self.builder.alloca(ir.IntType(8), self.constant(0).like(size).value)
        memory.align = 64
        return Vec(self.builder, self.builder.ptrtoint(memory, WORD), "i64")

    def call(self, function: str | Vec, *arguments: Any) -> Vec:
        """Call a function of 64-bit integers, by name or by address."""
        values = [self.constant(0).like(argument).value for argument in arguments]
        if isinstance(function, str):
            return Vec(self.builder, call(self.builder, function, WORD, *values), "i64")
        target = self.pointer(function, ir.FunctionType(WORD, [WORD] * len(values)))
        return Vec(self.builder, self.builder.call(target, values), "i64")

    def atomic(self, operation: str, address: Vec, operand: Any) -> Vec:
        """Update a 64-bit word atomically, and return its old value."""
        pointer, value = self.pointer(address, WORD), address.like(operand).value
        return address.holding(self.builder.atomic_rmw(operation, pointer, value, "acq_rel"))

    def observe(self, address: Vec) -> Vec:
        """Read a 64-bit word that other threads update."""
        return address.holding(self.builder.load_atomic(self.pointer(address, WORD), "acquire", 8))


def type_bytes(kind: str) -> int:
    return type_bits(kind) // 8
