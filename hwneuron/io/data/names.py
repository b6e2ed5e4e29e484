"""What a column's name says about its part in a table."""

import re
from collections.abc import Collection

_WORDS = r"labels?|class(es)?|targets?|category|метка|класс"
# In order of trust. The last count only at either end of a table.
LABEL_NAMES = (
    re.compile(_WORDS),
    re.compile(rf"({_WORDS})([ _.-][\w -]+|\d+)|\w+[ _.-]({_WORDS})"),
    re.compile(r"(y|output|out|outcome|digit|species|truth|response)(_?\d+|_true)?"),
)
_NO_CLASS = re.compile(rf"{_WORDS}|species|outcome")
_SUMMARY = re.compile(r"(grand )?totals?|sum|mean|average|итого|всего")
_AXIS = re.compile(r"[xyz](_?\d+)?")


def is_label_name(name: str) -> bool:
    return any(pattern.fullmatch(name.casefold()) for pattern in LABEL_NAMES)


def is_no_class(name: str) -> bool:
    """Whether it heads labels and would hardly be one, as y or class_0 might."""
    return bool(_NO_CLASS.fullmatch(name.casefold()))


def is_summary(label: str) -> bool:
    return bool(_SUMMARY.fullmatch(label.casefold().rstrip(":")))


def stem(name: str) -> str:
    """What the names of a series, such as x1 and x2, share."""
    return re.sub(r"\d+", "0", name)


def prefix(name: str) -> str:
    """What kind_a and kind_b share, or tag1 and tag2."""
    return re.split(r"[ _.=-]|\d+$", name)[0]


def are_axes(names: Collection[str]) -> bool:
    return all(_AXIS.fullmatch(name.casefold()) for name in names)


def is_coordinate(name: str, others: Collection[str]) -> bool:
    """Whether a y has an x or a z beside it. Against x alone, or x1 and x2, it is the target."""
    name, others = name.casefold(), {other.casefold() for other in others}
    paired = are_axes([name]) and bool({f"x{name[1:]}", f"z{name[1:]}"} & others)
    return paired and not all(other.startswith("x") and are_axes([other]) for other in others)
