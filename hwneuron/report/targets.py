"""The reports that list the targets and describe one."""

from collections.abc import Sequence

from hwneuron.hardware.cycles import array_shape, vector_split
from hwneuron.hardware.fit import operand_widths
from hwneuron.hardware.targets import STATUSES, Target
from hwneuron.report.document import Block, Report, Table

_KEY = "\n".join(f"{status}: {meaning}." for status, meaning in STATUSES.items())
_ORGANISATIONS = {
    "shared": "a bank of MACs that serves each layer in turn",
    "unrolled": "multipliers of its own for every layer",
    "processor": "a program that does one neuron at a time",
    "simd": "processors that all receive the same input",
    "vector": "a vector unit whose words split into rows and columns",
    "systolic": "a systolic array",
}


def _widths(target: Target, signal: str) -> str:
    widths = operand_widths(target, signal)
    if widths == tuple(range(1, 65)):
        return "any"
    if len(widths) > 3 and widths == tuple(range(widths[0], widths[-1] + 1)):
        return f"{widths[0]}-{widths[-1]}"
    if len(widths) > 3 and widths == tuple(range(widths[0], widths[-1] + 1, widths[1] - widths[0])):
        return f"{widths[0]},{widths[1]}…{widths[-1]}"
    return ",".join(map(str, widths))


def _macs(target: Target) -> str:
    timing = target.timing
    if timing.organisation == "vector":
        return "by width"
    return "any" if timing.scalable and timing.macs == 1 else f"{timing.macs:,}"


def list_report(targets: Sequence[Target]) -> Report:
    rows = [
        (
            target.name,
            target.kind,
            f"{_widths(target, 'input')} × {_widths(target, 'weight')}",
            target.arithmetic.accumulator_width or "any",
            target.arithmetic.rounding or "any",
            _macs(target),
            f"{target.timing.clock_mhz:g}",
            target.status(),
        )
        for target in targets
    ]
    columns = "name", "kind", "input × weight", "sum", "rounding", "MACs", "MHz", "arithmetic is"
    return Report(
        "Targets",
        "Give a name, or a .toml file of your own, to --target. `hwneuron targets NAME` describes "
        "one, and with --toml prints its file to start from.",
        [Table("Built in", columns, rows, _KEY)],
    )


def target_report(target: Target) -> Report:
    rules, timing, memory, part = target.arithmetic, target.timing, target.memory, target.part
    shift, own = rules.product_shift, "the design's choice"
    signs = {"always": "signed or unsigned", "narrower": "signed, or unsigned if narrower"}
    accumulator = f"{rules.accumulator_width} bits, {rules.accumulator_overflow}"
    organisation = _ORGANISATIONS[timing.organisation]
    if timing.organisation == "systolic":
        rows, columns = array_shape(target, timing.macs)
        organisation += f" of {rows}×{columns}, {timing.dataflow}-stationary"
    facts = {
        "input bits": _widths(target, "input"),
        "weight bits": _widths(target, "weight"),
        "operands": signs.get(rules.unsigned, "signed"),
        "products": f"low {shift} bits dropped" if shift > 0 else shift and f"times {2**-shift}",
        "accumulator": accumulator if rules.accumulator_width else own,
        "products added at once": rules.lanes > 1 and rules.lanes,
        "stored sum bits": _widths(target, "output"),
        "its rounding": rules.rounding or own,
        "its overflow": rules.overflow or own,
        "organisation": organisation,
        "MACs": _macs(target) + (", or as asked" if timing.scalable and timing.macs > 1 else ""),
        "clock": f"{timing.clock_mhz:g} MHz",
        "memory": memory.bytes and f"{memory.bytes:,} bytes",
        "memory for each MAC": memory.bytes_per_mac and f"{memory.bytes_per_mac:,} bytes",
        "multiplier block": part.multiplier and "×".join(map(str, part.multiplier)),
        "LUTs": part.luts and f"{part.luts:,}",
        "flip-flops": part.ffs and f"{part.ffs:,}",
        "multipliers": part.dsps,
        "block RAMs": part.brams,
    }
    blocks: list[Block] = [
        Table("Datapath", ("part", "is"), [fact for fact in facts.items() if fact[1]])
    ]
    if timing.organisation == "vector":
        splits = {bits: vector_split(bits, bits, word=timing.word_bits) for bits in (2, 4, 8, 16)}
        peaks = [(bits, *split, split[0] * split[1]) for bits, split in splits.items()]
        blocks.append(
            Table("Peak MACs a cycle", ("operand bits", "rows", "columns", "MACs"), peaks)
        )
    claims: list[tuple[str | None, ...]] = [
        (each.status, each.topic, each.claim, each.source or None) for each in target.evidence
    ]
    claims = claims or [("assumed", "everything", "The file gives no evidence.", None)]
    blocks.append(Table("Evidence", ("status", "of", "claim", "source"), claims, _KEY))
    title = f"{target.name}: {target.title}" if target.title else target.name
    return Report(title, target.summary or f"A target of kind {target.kind}.", blocks)
