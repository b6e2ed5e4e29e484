"""Finds the labels among a table's columns: by name, then by content. It never just guesses."""

from dataclasses import dataclass

import numpy as np

from hwneuron.errors import HwNeuronError
from hwneuron.io.data.names import (
    LABEL_NAMES,
    are_axes,
    is_coordinate,
    is_label_name,
    prefix,
    stem,
)
from hwneuron.io.data.sheet import Sheet
from hwneuron.io.labels import class_indices, gives_probability, is_one_hot, predicts_most
from hwneuron.reference.functions import Floats
from hwneuron.reference.network import Network

REMEDY = "say which with --labels (first, last, none, a column's name or its number)"
_SAMPLE_ROWS = 300


def without(columns: list[int], others: list[int]) -> list[int]:
    return sorted(set(columns) - set(others))


def has_label_name(sheet: Sheet, column: int) -> bool:
    return any(pattern.fullmatch(sheet.name(column).casefold()) for pattern in LABEL_NAMES[:2])


@dataclass(frozen=True)
class LabelSearch:
    """`scale` is what the inputs will be multiplied by."""

    sheet: Sheet
    network: Network | None
    scale: float

    def find(self, columns: list[int]) -> list[int]:
        """The labels' columns, or none."""
        sheet, network = self.sheet, self.network
        surplus = None if network is None else len(columns) - network.n_in
        if named := self._named(columns, surplus):
            return named
        words = [i for i in columns if sheet.is_text(i) or self._spells_classes(i)]
        if len(words) == 1 and len(columns) > 1 and surplus != 0:
            return words if network is not None else self._unless_an_input(columns, words)
        if len(columns) < 2 or (network is not None and surplus not in (1, network.n_out)):
            return []
        sheet.checked(columns)  # a bad cell must not sway the choice
        ends = [columns[-(surplus or 1) :], columns[: surplus or 1]]
        odd = [end for end in ends if len(self._stems(without(columns, end))) == 1]
        if len(odd) == 1:  # without it, the names form one series, such as x1, x2, x3
            return odd[0]
        if network is not None:
            likely = self._suited(network, columns, ends)
        else:
            likely = [end for end in ends if self._looks_like_classes(end[0])]
            stems = self._stems(columns)
            if not likely or (len(stems) == 1 and not stems & {"", "0"}):
                return []
        if len(likely) != 1:
            raise self._ambiguous(columns[:1], columns[-1:])
        if network is not None:
            return likely[0]
        return self._unless_an_input(columns, self._dummies(columns, likely[0][0]))

    def _spells_classes(self, column: int) -> bool:
        """Whether a column of numbers and some words, such as 1, 2 and 3+, is all classes."""
        classes = self.network and self.network.classes
        cells = self.sheet.texts.get(column)
        return bool(classes and cells is not None and set(cells) <= {None, *classes})

    def _unless_an_input(self, columns: list[int], classes: list[int]) -> list[int]:
        """With no network to ask, classes may as well be an input, such as sex before a price."""
        sheet, others = self.sheet, without(columns, classes)
        if classes == columns[-1:]:
            prefixes = {i: prefix(sheet.name(i)) for i in others}
            named = [
                i for i in others if is_label_name(prefixes[i]) and not are_axes([prefixes[i]])
            ]
            if rivals := list(filter(self._looks_like_classes, named)):
                raise self._ambiguous(rivals[:1], classes)
            return classes
        is_first, is_last = classes[0] == columns[0], classes[-1] == columns[-1]
        rival = others[0] if is_last else others[-1]
        if self._stems(others) <= {"", "0"}:  # the names say nothing
            plain = (is_first or is_last) and not self._looks_like_classes(rival)
        else:
            series = len(self._stems(others)) == 1 or are_axes([sheet.name(i) for i in others])
            name = sheet.name(classes[0])
            is_named = is_label_name(prefix(name) if len(classes) > 1 else name)
            plain = is_named or (series and len(others) > 1)
        if not plain:
            raise self._ambiguous(*sorted([classes, [rival]]))
        return classes

    def _dummies(self, columns: list[int], end: int) -> list[int]:
        """An end column, with any neighbours of 0s and 1s that share its classes or its name."""
        sheet, family = self.sheet, prefix(self.sheet.name(end))
        run: list[int] = []
        ones = np.zeros(len(sheet.rows))
        for column in (columns if end == columns[0] else columns[::-1])[:-1]:
            if not np.isin(sheet.values[:, column], (0, 1)).all():
                break
            run.append(column)
            ones += sheet.values[:, column]
            if (ones == 1).all():
                return sorted(run)
        return sorted(i for i in run if family and prefix(sheet.name(i)) == family) or [end]

    def _ambiguous(self, *places: list[int]) -> HwNeuronError:
        describe = self.sheet.describe
        first, second = (
            describe(place[0]) + f" to {describe(place[-1])}" * (len(place) > 1) for place in places
        )
        spans = "".join(f", or {p[0] + 1}:{p[-1] + 1} for several" for p in places if len(p) > 1)
        return HwNeuronError(
            f"it is ambiguous whether the labels are in {first} or in {second}; {REMEDY}{spans}"
        )

    def holds_classes(self, end: list[int]) -> bool:
        """Whether all are the network's classes. Zeros alone are as likely an image's corner."""
        assert self.network is not None
        if len(end) > 1:
            return is_one_hot(self.sheet.values[:, end])
        try:
            labels = self.sheet.labels(end)
            return bool(self.sheet.values[:, end].any()) and all(
                class_indices(part, self.network) is not None
                for part in (labels[:_SAMPLE_ROWS], labels)  # most columns fail at once
            )
        except HwNeuronError:
            return False

    def _named(self, columns: list[int], surplus: int | None) -> list[int]:
        for doubt, pattern in enumerate(LABEL_NAMES):
            named = [i for i in columns if pattern.fullmatch(self.sheet.name(i).casefold())]
            at_end = named in (columns[: len(named)], columns[-len(named) :])
            fits = surplus in (None, len(named))
            # A column plainly named as the labels is never made an input so that the count fits.
            trusted = (fits or at_end) if doubt == 0 else (fits and at_end)
            if 0 < len(named) < len(columns) and trusted:
                return [] if doubt == 2 and self._is_misleading(columns, named) else named
        return []

    def _is_misleading(self, columns: list[int], named: list[int]) -> bool:
        """Whether an end with a name such as y is a coordinate, or the network suits the other."""
        sheet, network, others = self.sheet, self.network, without(columns, named)
        if is_coordinate(sheet.name(named[0]), [sheet.name(i) for i in others]):
            return True
        if network is None or len(named) > 1 or len(self._stems(others)) == 1:
            return False
        if self._looks_like_classes(named[0]) or np.isnan(sheet.values[:, named]).any():
            return False
        rival = others[-1:] if named[0] == columns[0] else others[:1]
        if network.n_out > 1 or network.classes:
            return self.holds_classes(rival)
        sheet.checked(columns)
        return self._best_predicted(network, columns, [named, rival]) == [rival]

    def _stems(self, columns: list[int]) -> set[str]:
        return {stem(self.sheet.name(i)) for i in columns}

    def _suited(
        self, network: Network, columns: list[int], ends: list[list[int]]
    ) -> list[list[int]]:
        likely = [end for end in ends if self.holds_classes(end)]
        if len(ends[0]) > 1:
            return likely or self._best_predicted(network, columns, ends)
        if network.n_out > 1 or network.classes or gives_probability(network):
            if not likely and network.n_out == 1 and not network.classes:
                likely = self._best_predicted(network, columns, ends)
            if any(self._is_first_class(network, columns, end) for end in ends):
                return ends
            return likely or [end for end in ends if self._looks_like_classes(end[0])]
        # One unbounded output is a regression, or else a binary classifier's logit.
        predicted = self._best_predicted(network, columns, ends)
        return predicted or [end for end in likely if self._is_separated(network, columns, end)]

    def _looks_like_classes(self, column: int) -> bool:
        values = self.sheet.values[:, column]
        distinct = np.unique(values)
        few = len(distinct) <= max(len(values) // 2, 10)
        return bool(values.any() and few and (distinct == np.rint(distinct)).all())

    def _best_predicted(
        self, network: Network, columns: list[int], ends: list[list[int]]
    ) -> list[list[int]]:
        """The end that the network predicts better than a mean does, if the other is far worse."""
        unexplained = []
        for end in ends:
            outputs, targets = self._trial(network, columns, end)
            with np.errstate(all="ignore"):
                spread = np.square(targets - targets.mean(axis=0)).sum()
                share = np.square(outputs - targets).sum() / spread
            unexplained.append(share if np.isfinite(share) else np.inf)
        best = int(np.argmin(unexplained))
        clear = unexplained[best] < 1 and 2 * unexplained[best] < unexplained[1 - best]
        return [ends[best]] if clear else []

    def _is_first_class(self, network: Network, columns: list[int], end: list[int]) -> bool:
        """Whether a column of zeros may well be the labels, since the network says 0 as well."""
        if self.sheet.values[:, end].any() or 0 not in (network.classes or [0])[:1]:
            return False
        outputs, _ = self._trial(network, columns, end)
        return bool((network.decide(outputs) == 0).mean() > 0.9)

    def _is_separated(self, network: Network, columns: list[int], end: list[int]) -> bool:
        """Whether the output's sign tells most samples of each of the two classes."""
        outputs, targets = self._trial(network, columns, end)
        return predicts_most(network.decide(outputs), (targets[:, 0] > 0).astype(np.intp), 2)

    def _trial(self, network: Network, columns: list[int], end: list[int]) -> tuple[Floats, Floats]:
        """The outputs and the targets of some rows, were `end` the labels."""
        values = self.sheet.values
        sample = values[:: max(len(values) // _SAMPLE_ROWS, 1)].astype(np.float64)
        with np.errstate(all="ignore"):
            return network(sample[:, without(columns, end)] * self.scale), sample[:, end]
