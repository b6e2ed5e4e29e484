"""Reads the ways that people and tools spell a format."""

import re

from hwneuron.arithmetic.cast import OVERFLOWS, ROUNDINGS
from hwneuron.errors import HwNeuronError

Fields = tuple[int, int, bool, str, str]

# The suffixes of Xilinx's AP_ and Siemens' AC_ modes.
_HLS_ROUNDINGS = {
    "trn": "floor",
    "trn_zero": "toward_zero",
    "rnd": "half_up",
    "rnd_min_inf": "half_down",
    "rnd_conv": "half_even",
    "rnd_inf": "half_away",
    "rnd_zero": "half_toward_zero",
}
_HLS_OVERFLOWS = {"wrap": "wrap", "sat": "saturate", "sat_sym": "saturate_symmetric"}
_NUMBER = r"([-+]?[0-9]{1,9})"
_EXAMPLES = (
    "s16/10, u8/8:floor:wrap, ap_fixed<16,6,AP_RND,AP_SAT>, ac_fixed<16,6,true>, Q6.10 or Q15"
)


def parse(text: str) -> Fields:
    """Return width, frac, signed, rounding and overflow."""
    if not isinstance(text, str):
        raise HwNeuronError(f"a format is a Format or text such as 's16/10', not {text!r}")
    spelling, *modes = (part.strip() for part in text.lower().split(":"))
    try:
        width, frac, signed, rounding, overflow = _parse_type(spelling)
        roundings = [mode for mode in modes if mode in ROUNDINGS]
        overflows = [mode for mode in modes if mode in OVERFLOWS]
        if len(roundings[:1] + overflows[:1]) < len(modes):
            raise HwNeuronError(
                f"after colons come at most one rounding ({', '.join(ROUNDINGS)}) "
                f"and one overflow mode ({', '.join(OVERFLOWS)})"
            )
    except HwNeuronError as error:
        raise HwNeuronError(f"cannot read the format {text[:80]!r}: {error}") from None
    return width, frac, signed, [*roundings, rounding][0], [*overflows, overflow][0]


def _parse_type(text: str) -> Fields:
    if match := re.fullmatch(rf"(?:fxp-)?([su]){_NUMBER}/{_NUMBER}", text):
        return int(match[2]), int(match[3]), match[1] == "s", "half_even", "saturate"
    if match := re.fullmatch(rf"(u?)q(?:{_NUMBER}\.)?{_NUMBER}", text):
        signed, frac = not match[1], int(match[3])
        return frac + int(match[2] or signed), frac, signed, "half_even", "saturate"
    text = " ".join(text.split())
    if match := re.fullmatch(r"(ap_|ac_|)(u?)(fixed|int) ?<([^<>]*)>", text):
        family, unsigned, kind, arguments = match.groups()
        return _parse_hls(
            family, not unsigned, kind, [part.strip() for part in arguments.split(",")]
        )
    raise HwNeuronError(f"write it like {_EXAMPLES}")


def _parse_hls(family: str, signed: bool, kind: str, arguments: list[str]) -> Fields:
    count = 2 if kind == "fixed" else 1
    sizes, rest = arguments[:count], arguments[count:]
    if len(sizes) < count or not all(re.fullmatch(_NUMBER, size) for size in sizes):
        raise HwNeuronError("it starts with the width" + " and the integer bits" * (count - 1))
    if family == "ac_" and rest:
        signed = (
            _mode("signedness", rest.pop(0), {"true": "s", "false": "", "1": "s", "0": ""}) == "s"
        )
    if rest[2 * (count - 1) :] not in ([], ["0"]):
        raise HwNeuronError(
            "it has too many arguments; saturation bits other than 0 are not modelled"
        )
    rounding, overflow = [
        *rest[: 2 * (count - 1)],
        *["trn", "wrap"][len(rest[: 2 * (count - 1)]) :],
    ]
    return (
        int(sizes[0]),
        int(sizes[0]) - int(sizes[-1]),
        signed,
        _mode("rounding", rounding, _HLS_ROUNDINGS),
        _mode("overflow", overflow, _HLS_OVERFLOWS),
    )


def _mode(what: str, name: str, modes: dict[str, str]) -> str:
    suffix = re.sub(r"^a[pc]_", "", name)
    if suffix not in modes:
        known = ", ".join(modes).upper()
        raise HwNeuronError(f"the {what} {name[:40].upper()} is not modelled; these are: {known}")
    return modes[suffix]
