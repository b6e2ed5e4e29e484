"""Numbers as students type them, and as the lab shows them."""

from fractions import Fraction
from typing import Any

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def read_number(text: str) -> float | None:
    """Reads 0.5, 0,5, −1/2 and 5e-1. None if it is no number; too large a one is infinite."""
    plain = text.strip().replace("−", "-").replace(",", ".")
    try:
        number = float(Fraction(plain) if "/" in plain else plain)
    except (ValueError, ArithmeticError):
        return None
    return None if number != number else number


def figure(value: Any, digits: int = 5) -> str:
    """Whole numbers in full, and others to a few significant digits."""
    if value is None:
        return "–"
    if isinstance(value, str):
        return value
    whole = abs(value) < 1e12 and value == int(value)
    return (str(int(value)) if whole else f"{value:.{digits}g}").replace("-", "−")


def exact(value: Any) -> str:
    """Enough digits to tell any two of the lab's fixed-point values apart."""
    return figure(value, 12)


def percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def indexed(letter: str, *indices: int) -> str:
    return letter + "".join(map(str, indices)).translate(_SUBSCRIPTS)
