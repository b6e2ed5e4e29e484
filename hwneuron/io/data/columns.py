"""Decides which of a table's columns are inputs, which hold the labels, and which an index."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.sheet import Sheet
from hwneuron.io.labels import class_indices, is_one_hot
from hwneuron.io.reading import listing
from hwneuron.reference.network import Network

Choice = str | int | Sequence[str | int] | None

_INDEX_NAME = re.compile(r"|unnamed: \d+|index|idx|(\w+[ _])?id|row|no\.?|#|№|номер")
_LABEL_WORDS = r"labels?|class(es)?|targets?|category|метка|класс"
# In order of trust. The later names count only at either end: y may be a coordinate.
_LABEL_NAMES = (
    re.compile(rf"{_LABEL_WORDS}"),
    re.compile(rf"({_LABEL_WORDS})[ _.-]\w+|({_LABEL_WORDS})\d+|\w+[ _.-]({_LABEL_WORDS})"),
    re.compile(r"(y|output|out|outcome|digit|species|truth|response)(_?\d+|_true)?"),
)
_REMEDY = "say which with --labels (first, last, none, a column's name or its number)"


class Roles(NamedTuple):
    inputs: list[int]
    labels: list[int]
    notes: list[str]


def assign_roles(sheet: Sheet, choice: Choice, network: Network | None, scale: float) -> Roles:
    """`choice` names the labels' columns; None leaves it to their names and contents."""
    columns = [i for i in range(sheet.width) if sheet.name(i) or not sheet.is_blank(i)]
    notes = []
    while len(columns) > 1 and _is_named_index(sheet, columns, choice, network):
        notes.append(_index_note(sheet, columns.pop(0)))
    labels = None if choice is None else _chosen(sheet, columns, choice)
    if _is_counter(sheet, columns, labels, network):
        notes.append(_index_note(sheet, columns.pop(0)))
    if labels is None:
        labels = _find_labels(sheet, columns, network, scale)
    inputs = _without(columns, labels)
    if network is not None and len(inputs) != network.n_in:
        raise _wrong_count(sheet, columns, labels, network)
    if not inputs:
        raise HwNeuronError("there are labels, but no columns of inputs")
    if len(labels) > 1:
        first, last = sheet.describe(labels[0]), sheet.describe(labels[-1])
        notes.append(f"The labels are {len(labels)} columns, from {first} to {last}.")
    elif labels:
        end = {columns[0]: ", the first", columns[-1]: ", the last"}.get(labels[0], "")
        notes.append(f"The labels are {sheet.describe(labels[0])}{end}.")
    elif choice is None:
        notes.append("No column is taken as labels.")
    return Roles(inputs, labels, notes)


def label_columns(sheet: Sheet) -> list[int]:
    """The columns of a table of labels alone, less any index."""
    columns = [i for i in range(sheet.width) if sheet.name(i) or not sheet.is_blank(i)]
    indexed = len(columns) > 1 and (
        _is_named_index(sheet, columns, None, None) or _counts_rows(sheet, columns[0], least=3)
    )
    return columns[indexed:]


def _counts_rows(sheet: Sheet, column: int, least: int) -> bool:
    values = sheet.values[:, column].astype(np.float64)
    return len(values) >= least and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _without(columns: list[int], others: list[int]) -> list[int]:
    return sorted(set(columns) - set(others))


def _index_note(sheet: Sheet, column: int) -> str:
    return f"{sheet.describe(column).replace('c', 'C', 1)} is an index, and is left out."


def _wrong_count(
    sheet: Sheet, columns: list[int], labels: list[int], network: Network
) -> HwNeuronError:
    inputs = _without(columns, labels)
    span = f" ({sheet.describe(inputs[0])} to {sheet.describe(inputs[-1])})" if inputs else ""
    return HwNeuronError(
        f"from row {sheet.rows[0]} on there are {len(inputs)} columns{span}"
        f"{' besides the labels' if labels else ''}, but the network takes {network.n_in} inputs; "
        "give one column for each input, and name any labels with --labels"
    )


def _chosen(sheet: Sheet, columns: list[int], choice: str | int | Sequence[str | int]) -> list[int]:
    """A name wins over a keyword or a number. Numbers count from 1, or back from -1."""
    if not isinstance(choice, str | int | np.integer):
        return [column for part in choice for column in _chosen(sheet, columns, part)]
    text = str(choice).strip()
    for fold in (str, str.casefold):
        named = [i for i in columns if text and fold(sheet.name(i)) == fold(text)]
        if len(named) > 1:
            raise HwNeuronError(f"{len(named)} columns are named {text!r}; {_REMEDY}")
        if named and isinstance(choice, str):
            return named
    keywords = {"none": [], "first": columns[:1], "0": columns[:1], "last": columns[-1:]}
    if text.lower() in keywords:
        return keywords[text.lower()]
    if re.fullmatch(r"-?[1-9]\d{0,8}", text) and -len(columns) <= int(text) <= sheet.width:
        return [int(text) - 1 if int(text) > 0 else columns[int(text)]]
    if "," in text:
        return _chosen(sheet, columns, text.split(","))
    if text.count(":") == 1:
        ends = _chosen(sheet, columns, text.split(":"))
        return [i for i in columns if ends and min(ends) <= i <= max(ends)]
    known = f"are {listing(sheet.header)}" if sheet.header else f"are 1 to {sheet.width}"
    raise HwNeuronError(f"--labels {text!r} is neither a file nor a column; the columns {known}")


def _is_named_index(
    sheet: Sheet, columns: list[int], choice: Choice, network: Network | None
) -> bool:
    name = sheet.name(columns[0])
    if not sheet.header or not _INDEX_NAME.fullmatch(name.casefold()) or choice in (name, 1, "1"):
        return False
    if any(pattern.fullmatch(name.casefold()) for pattern in _LABEL_NAMES):  # as class_id is
        return False
    return not (name and network is not None and len(columns) == network.n_in)


def _is_counter(
    sheet: Sheet, columns: list[int], labels: list[int] | None, network: Network | None
) -> bool:
    """Whether the first column numbers the rows, in a table that has a column too many."""
    if not _counts_rows(sheet, columns[0], least=2) or columns[0] in (labels or ()):
        return False
    if network is None:
        return not sheet.header and len(sheet.rows) > 20 and len(columns) > 2
    spare = len(columns) - 1 - network.n_in
    if labels is not None:
        return spare == len(labels)
    if spare == 0:  # or it is an input, with the labels last
        many = len(sheet.rows) > max(network.n_out, 2) and network.n_out > 1
        return many and not _holds_classes(sheet, columns[-1:], network)
    return spare == 1 or spare == network.n_out


def _find_labels(
    sheet: Sheet, columns: list[int], network: Network | None, scale: float
) -> list[int]:
    spare = None if network is None else len(columns) - network.n_in
    if named := _named_labels(sheet, columns, spare):
        return named
    words = [i for i in columns if sheet.is_text(i)]
    if len(words) == 1 and len(columns) > 1:
        return words
    if network is None or spare is None:
        return _guess_without_network(sheet, columns)
    if spare not in (1, network.n_out):
        return []
    ends = [columns[-spare:], columns[:spare]]
    sheet.numbers(columns)  # a bad cell must not sway the choice
    if odd := _oddly_named(sheet, columns, ends):
        return odd
    likely = [end for end in ends if _holds_classes(sheet, end, network)]
    if not likely and spare == 1 and network.n_out > 1:  # so that the stray label gets named
        likely = [end for end in ends if _looks_like_classes(sheet, end[0])]
    elif not likely or (network.n_out == 1 and not _is_classifier(network)):
        likely = _best_predicted(sheet, columns, ends, network, scale) or likely
    if len(likely) != 1:
        raise _ambiguous(sheet, columns)
    return likely[0]


def _ambiguous(sheet: Sheet, columns: list[int]) -> HwNeuronError:
    return HwNeuronError(
        f"it is ambiguous whether the labels are in {sheet.describe(columns[0])} or in "
        f"{sheet.describe(columns[-1])}; {_REMEDY}"
    )


def _named_labels(sheet: Sheet, columns: list[int], spare: int | None) -> list[int]:
    for trust, pattern in enumerate(_LABEL_NAMES):
        named = [i for i in columns if pattern.fullmatch(sheet.name(i).casefold())]
        at_end = named in (columns[: len(named)], columns[-len(named) :])
        # A column plainly named as the labels is never taken as an input to make the count fit.
        fits = spare in (None, len(named)) or (trust == 0 and spare == 0 and at_end)
        if named and len(named) < len(columns) and fits and (trust == 0 or at_end):
            return named
    return []


def _stems(sheet: Sheet, columns: list[int]) -> set[str]:
    return {re.sub(r"\d+", "0", sheet.name(i)) for i in columns}


def _oddly_named(sheet: Sheet, columns: list[int], ends: list[list[int]]) -> list[int]:
    """The end without which the names form one series, such as x1, x2, x3."""
    odd = [end for end in ends if len(_stems(sheet, _without(columns, end))) == 1]
    return odd[0] if len(odd) == 1 else []


def _is_classifier(network: Network) -> bool:
    return bool(network.classes or network.layers[-1].activation.name in ("logistic", "step"))


def _holds_classes(sheet: Sheet, end: list[int], network: Network) -> bool:
    """A column of zeros is no evidence: it is as likely an image's corner."""
    block = sheet.values[:, end]
    if len(end) > 1:
        return is_one_hot(block)
    try:
        return bool(block.any()) and class_indices(block, network) is not None
    except HwNeuronError:
        return False


def _looks_like_classes(sheet: Sheet, column: int) -> bool:
    values = sheet.values[:, column]
    distinct = np.unique(values)
    few = len(distinct) <= max(len(values) // 2, 10)
    return bool(values.any() and few and (distinct == np.rint(distinct)).all())


def _best_predicted(
    sheet: Sheet, columns: list[int], ends: list[list[int]], network: Network, scale: float
) -> list[list[int]]:
    """The end that the network predicts better than its mean does, if the other is far worse."""
    sample = sheet.values[:: max(len(sheet.values) // 1000, 1)].astype(np.float64)
    unexplained = []
    for end in ends:
        targets = sample[:, end]
        with np.errstate(all="ignore"):
            errors = network(sample[:, _without(columns, end)] * scale) - targets
            share = np.square(errors).sum() / np.square(targets - targets.mean(axis=0)).sum()
        unexplained.append(share if np.isfinite(share) else np.inf)
    best = int(np.argmin(unexplained))
    clear = unexplained[best] < 1 and 2 * unexplained[best] < unexplained[1 - best]
    return [ends[best]] if clear else []


def _guess_without_network(sheet: Sheet, columns: list[int]) -> list[int]:
    if len(columns) < 2:
        return []
    sheet.numbers(columns)
    if len(columns) > 2 and (odd := _oddly_named(sheet, columns, [columns[-1:], columns[:1]])):
        return odd
    if len(stems := _stems(sheet, columns)) == 1 and not stems & {"", "0"}:
        return []
    likely = [i for i in (columns[-1], columns[0]) if _looks_like_classes(sheet, i)]
    if len(likely) > 1:
        raise _ambiguous(sheet, columns)
    return likely
