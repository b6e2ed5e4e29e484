"""Decides which of a table's columns are inputs, which hold the labels, and which to leave out."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.label_search import REMEDY, LabelSearch, has_label_name, without
from hwneuron.io.data.sheet import Sheet
from hwneuron.io.reading import listing
from hwneuron.reference.network import Network

Choice = str | int | Sequence[str] | None

_INDEX_NAME = re.compile(r"|unnamed: \d+|index|idx|(\w+[ _])?id|row|no\.?|#|№|номер")


class Roles(NamedTuple):
    inputs: list[int]
    labels: list[int]
    notes: list[str]


def assign_roles(
    sheet: Sheet, choice: Choice, ignore: Choice, network: Network | None, scale: float
) -> Roles:
    """`choice` names the labels' columns; None leaves it to their names and contents."""
    columns = _filled(sheet)
    if ignore is not None:
        columns = without(columns, _chosen(sheet, columns, ignore))
    if not columns:
        raise HwNeuronError("there are no columns of inputs")
    search, notes = LabelSearch(sheet, network, scale), []
    chosen = None if choice is None else _chosen(sheet, columns, choice)
    # "first" means the first after any index, so that choice waits until the index is gone.
    waits = str(choice) == "first" and chosen == columns[:1]
    known = None if waits else chosen
    keeps_all = "none" in (ignore if isinstance(ignore, list | tuple) else str(ignore).split(","))
    while not keeps_all and (spare := _spare_column(search, columns, known)) is not None:
        kind = "text" if sheet.is_text(spare) else "an index"
        notes.append(f"C{sheet.describe(spare)[1:]} is {kind}, and is left out.")
        columns.remove(spare)
    labels = search.find(columns) if chosen is None else columns[:1] if waits else chosen
    inputs = without(columns, labels)
    if network is not None and len(inputs) != network.n_in:
        span = f" ({sheet.describe(inputs[0])} to {sheet.describe(inputs[-1])})" if inputs else ""
        raise HwNeuronError(
            f"from row {sheet.rows[0]} on there are {len(inputs)} columns{span}"
            f"{' besides the labels' * bool(labels)}, but the network takes {network.n_in} inputs; "
            "give one column for each input, and name the others with --labels or --ignore"
        )
    if not inputs:
        raise HwNeuronError("there are labels, but no columns of inputs")
    if not keeps_all and len(inputs) > 1:
        _check_not_an_index(sheet, inputs, network)
    if len(labels) > 1:
        first, last = sheet.describe(labels[0]), sheet.describe(labels[-1])
        notes.append(f"The labels are {len(labels)} columns, from {first} to {last}.")
    elif labels:
        end = {columns[0]: ", the first", columns[-1]: ", the last"}.get(labels[0], "")
        notes.append(f"The labels are {sheet.describe(labels[0])}{end}.")
    elif choice is None:
        notes.append("No column is taken as labels (see --labels).")
    return Roles(inputs, labels, notes)


def label_columns(sheet: Sheet) -> list[int]:
    """The columns of a table of labels alone, less any index."""
    first, *others = columns = _filled(sheet)
    is_index = _has_index_name(sheet, first) or (_counts_rows(sheet, first) and len(sheet.rows) > 2)
    return others if others and is_index else columns


def _filled(sheet: Sheet) -> list[int]:
    return [i for i in range(sheet.width) if sheet.name(i) or not sheet.is_blank(i)]


def _chosen(sheet: Sheet, columns: list[int], choice: Choice) -> list[int]:
    """A name wins over a keyword or a number. Numbers count from 1, or back from -1."""
    if isinstance(choice, list | tuple):
        return [column for part in choice for column in _chosen(sheet, columns, part)]
    text = str(choice).strip()
    for fold in (str, str.casefold) if isinstance(choice, str) else ():
        named = [i for i in columns if text and fold(sheet.name(i)) == fold(text)]
        if len(named) > 1:
            raise HwNeuronError(f"{len(named)} columns are named {text!r}; {REMEDY}")
        if named:
            return named
    if text == "0":
        raise HwNeuronError("columns count from 1, so there is no column 0; write 1 for the first")
    keywords = {"none": [], "first": columns[:1], "last": columns[-1:]}
    if text.lower() in keywords:
        return keywords[text.lower()]
    if text == str(sheet.width - 1) and sheet.width > 3:  # the last, to whoever counts from 0
        raise HwNeuronError(
            f"columns count from 1, so {text} is the last but one of {sheet.width}; "
            "write -2 for that, or last"
        )
    if re.fullmatch(r"-?[1-9]\d{0,8}", text) and -len(columns) <= int(text) <= sheet.width:
        return [int(text) - 1 if int(text) > 0 else columns[int(text)]]
    if "," in text:
        return _chosen(sheet, columns, text.split(","))
    if text.count(":") == 1:
        ends = _chosen(sheet, columns, text.split(":"))
        return [i for i in columns if ends and min(ends) <= i <= max(ends)]
    known = listing(sheet.header) if sheet.header else f"1 to {sheet.width}"
    raise HwNeuronError(
        f"{text!r} names no column and no file; the columns are {known}{sheet.header_hint()}"
    )


def _spare_column(search: LabelSearch, columns: list[int], chosen: list[int] | None) -> int | None:
    """A column that is neither an input nor a label. `chosen` are the labels, if known."""
    sheet, network, first = search.sheet, search.network, columns[0]
    labels = [i for i in columns if has_label_name(sheet, i)][:1] if chosen is None else chosen
    if network is None:
        counter = not sheet.header and len(sheet.rows) > 20 and _counts_rows(sheet, first)
        counter = counter or (_is_shuffled(sheet, first) and _repeats_avoided(sheet, first) > 10)
        named = _has_index_name(sheet, first) and (not sheet.name(first) or _is_id(sheet, first))
        is_index = (named and len(columns) > 1) or (counter and len(columns) > 2)
        return first if is_index and first not in labels else None
    surplus = len(columns) - network.n_in - len(labels)
    if surplus < 1:  # a plain index is never made an input so that the count fits
        distinct = len(sheet.rows) > 20 and _is_id(sheet, first)
        plain = _has_index_name(sheet, first) and (distinct or _counts_rows(sheet, first))
        return first if plain and first not in labels and len(columns) > 1 else None
    known = bool(labels) or chosen is not None
    if first not in labels and _numbers_rows(search, network, columns, surplus, known):
        return first
    for column in filter(sheet.is_text, without(columns, labels)):
        # A word to each row, in more rows than there are classes, is a name and not a label.
        if known or (len(sheet.rows) > max(network.n_out, 2) and _is_id(sheet, column)):
            return column
    return None


def _numbers_rows(
    search: LabelSearch, network: Network, columns: list[int], surplus: int, labels_known: bool
) -> bool:
    """Whether the first column is an index. `surplus` includes any unknown labels."""
    sheet, first = search.sheet, columns[0]
    if _has_index_name(sheet, first):
        return labels_known or surplus > 1 or _is_id(sheet, first)
    counts = _counts_rows(sheet, first)
    shuffled = len(sheet.rows) >= 10 and not sheet.is_text(first) and _is_id(sheet, first)
    if labels_known:
        return counts and surplus == 1
    if surplus == 1:  # a count that is too long to be the classes, with none at the other end
        alone = 1 < network.n_out < len(sheet.rows) and not search.holds_classes(columns[-1:])
        return counts and alone
    return (counts or (shuffled and not sheet.header)) and surplus - 1 in (1, network.n_out)


def _check_not_an_index(sheet: Sheet, inputs: list[int], network: Network | None) -> None:
    """An index among the inputs leaks the labels' order, or stands in for a missing column."""
    first = _filled(sheet)[0]
    # A network that takes just this many inputs speaks for the column, so more is asked of it.
    if inputs[0] != first or _repeats_avoided(sheet, first) <= (2 if network is None else 5):
        return
    remedy = f"leave it out with --ignore {first + 1}"
    if network is not None:
        remedy = f"add the missing input, as the network takes {network.n_in}"
    raise HwNeuronError(
        f"{sheet.describe(first)} has a different whole number in each row, as an index does; "
        f"if it is one, {remedy}; if it is an input, say --ignore none"
    )


def _repeats_avoided(sheet: Sheet, column: int) -> float:
    """For a nameless column that could number the rows, the repeats that chance would give it.

    Measured whole numbers repeat, and an index never does, however it was sampled or shuffled.
    """
    if sheet.header or sheet.shape or len(sheet.rows) <= 20:
        return 0
    values = sheet.values[:, column]
    if not (values >= 0).all() or not _is_id(sheet, column) or np.diff(np.sort(values)).min() > 1:
        return 0
    return len(values) ** 2 / 2 / float(values.max())


def _is_shuffled(sheet: Sheet, column: int) -> bool:
    values = sheet.values[:, column]
    rises = values[1:] > values[:-1]
    return bool(rises.any() and not rises.all())


def _has_index_name(sheet: Sheet, column: int) -> bool:
    named = sheet.header and _INDEX_NAME.fullmatch(sheet.name(column).casefold())
    return bool(named) and not has_label_name(sheet, column)


def _counts_rows(sheet: Sheet, column: int) -> bool:
    values = sheet.values[:, column].astype(np.float64)
    return len(values) > 1 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _is_id(sheet: Sheet, column: int) -> bool:
    """Whether each row has a word or a whole number of its own."""
    if sheet.is_text(column):
        return len(set(sheet.texts[column])) == len(sheet.rows)
    values = sheet.values[:, column]
    return bool((values == np.rint(values)).all()) and len(np.unique(values)) == len(values)
