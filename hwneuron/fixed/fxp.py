"""Conversion to and from fxpmath's `Fxp`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from hwneuron.errors import HwNeuronError
from hwneuron.fixed.spelling import Fields

if TYPE_CHECKING:
    from hwneuron.fixed.format import Format

_FXP_ROUNDINGS = {
    "floor": "floor",
    "ceil": "ceil",
    "toward_zero": "trunc",
    "half_up": "nearest_posinf",
    "half_down": "nearest_neginf",
    "half_even": "around",
    "half_away": "nearest_away",
    "half_toward_zero": "nearest_zero",
}
_OWN_ROUNDINGS = {"fix": "toward_zero", "bit_trunc": "floor"} | {
    theirs: ours for ours, theirs in _FXP_ROUNDINGS.items()
}


def to_fxp(codes: NDArray[Any], fmt: Format) -> Any:
    from fxpmath import Fxp

    if fmt.rounding not in _FXP_ROUNDINGS or fmt.overflow == "saturate_symmetric":
        raise HwNeuronError(
            f"fxpmath has no stochastic rounding or symmetric saturation, so it cannot stand for "
            f"{fmt}; choose other modes with Format.replace"
        )
    modes = {"rounding": _FXP_ROUNDINGS[fmt.rounding], "overflow": fmt.overflow}
    return Fxp(codes.astype("int64"), fmt.signed, fmt.width, fmt.frac, raw=True, **modes)


def format_fields(number: Any) -> Fields:
    from fxpmath import Fxp

    if not isinstance(number, Fxp):
        raise HwNeuronError(f"expected an fxpmath Fxp, not {type(number).__name__}")
    if number.scaled:
        raise HwNeuronError("an Fxp with a scale or a bias is not a plain fixed-point number")
    rounding = _OWN_ROUNDINGS[number.config.rounding]
    return number.n_word, number.n_frac, bool(number.signed), rounding, number.config.overflow
