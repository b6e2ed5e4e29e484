"""Plans a MAC that rounds or saturates as it goes, in the narrowest lanes that are exact."""

from hwneuron.arithmetic.cast import Limit, rescaled_span, working_bits
from hwneuron.arithmetic.integers import Span
from hwneuron.arithmetic.noise import derive_seed
from hwneuron.design.accumulation import PRODUCT_STREAM, SUM_STREAM, Accumulation
from hwneuron.design.mac import MacSpec
from hwneuron.engine.exact import add_final_wrap, pack_words
from hwneuron.kernels.pipeline import PipelineBuilder, Plane, word_for
from hwneuron.kernels.steps import add_load
from hwneuron.kernels.stepwise import STEPPERS, WATCHED_PLANES
from hwneuron.kernels.tile import pack_strips, type_span


def add_stepwise_sums(
    built: PipelineBuilder,
    source: Plane,
    mac: MacSpec,
    plan: Accumulation,
    seed: int,
    *,
    watch: bool = False,
) -> Plane:
    """Add the stages from input codes to accumulators, and with `watch`, to their extremes too."""
    tree = min(mac.lanes, mac.n_in)
    product_cast, sum_cast = plan.product_cast, plan.sum_cast
    group = plan.term_span.times(Span(tree, tree))
    added = rescaled_span(group, sum_cast)
    noisy = product_cast.stochastic or sum_cast.stochastic
    form = "watched" if watch or noisy else "tree" if tree > 1 else "serial"
    # A wrap can wait until the end, unless rounding looks at the sum's sign.
    wraps_late = sum_cast.limit == Limit.WRAP and not sum_cast.negative_nudge and not watch
    bits = max(
        working_bits(plan.product_span, product_cast), working_bits(group, sum_cast), plan.span.bits
    )
    if max(mac.input.span.bits, plan.weight_span.bits) > 32:
        bits = max(bits, 128)
    word = word_for(bits)
    overshoot = Span(plan.span.low + added.low - 1, plan.span.high + added.high + 1)
    if plan.can_overflow and not wraps_late and not type_span(word).holds(overshoot):
        if form == "serial" and sum_cast.limit == Limit.SATURATE:
            form = "brimful"
        else:
            word = word_for(overshoot.bits)
    if wraps_late or (form == "brimful" and plan.span == type_span(word)):
        sum_cast = sum_cast._replace(limit=Limit.NONE)

    op = next(op for op in STEPPERS if op.lane == word)
    lanes = op.lanes(built.isa)
    room = -(-mac.n_out // lanes) * lanes
    operands = add_load(built, source, op.input, mac.input.span)
    result = built.plane(
        op.lane, mac.n_out, plan.span, room * (WATCHED_PLANES if form == "watched" else 1)
    )
    parameters = (
        built.address(pack_strips(mac.weights, op.weight, lanes, 1)),
        built.address(pack_words(plan.start, op.lane, room)),
        *(mac.n_out, mac.n_in, tree),
        *(derive_seed(seed, PRODUCT_STREAM), derive_seed(seed, SUM_STREAM)),
        *product_cast,
        *sum_cast,
    )
    built.add(
        f"{op.name}_{form}",
        operands,
        result,
        parameters,
        work=op.cost * mac.n_in * room / mac.n_out,
    )
    built.notes.append(f"{op.name} {form}")
    return add_final_wrap(built, result, plan) if wraps_late else result
