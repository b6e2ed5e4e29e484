"""Finds the tables, plain and interpolated, that are worth trying for a frame."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import islice

import numpy as np

from hwneuron.design.unit import UnitSpec
from hwneuron.design.units.curve import Curve
from hwneuron.design.units.frame import Frame
from hwneuron.design.units.table import Cells, interpolated_unit, table_unit
from hwneuron.reference.functions import Floats

_SIZES_TRIED = 2  # a table twice as long can still be the smaller, if its entries are narrower


def _layouts(frame: Frame, beyond: int, most: int) -> Iterator[Cells]:
    """Ever finer cells over the frame, with `beyond` more in each tail, up to `most` cells."""
    low, high = frame.curve.input.span
    first, last = frame.first << frame.drop, ((frame.last + 1) << frame.drop) - 1
    for shift in reversed(range(max(frame.curve.input.width - 1, 1))):
        if frame.fold:
            cells = Cells(shift, 0, min((-first >> shift) + beyond, -low >> shift), frame.fold)
        else:
            ends = (first >> shift) - beyond, (last >> shift) + beyond
            cells = Cells(shift, max(ends[0], low >> shift), min(ends[1], high >> shift))
        if cells.size > most:
            return
        yield cells


def extremes(curve: Curve, cells: Cells) -> tuple[Floats, Floats]:
    """The least and the greatest ideal output in each cell."""
    near, far = (curve.ideal(end) for end in cells.ends(curve))
    least, most = np.minimum(near, far), np.maximum(near, far)
    if not curve.direction and cells.shift:
        codes, ideal = curve.survey
        if cells.fold:
            half = (codes <= 0) & (codes > curve.input.min_code)
            codes, ideal = -codes[half], ideal[half]
        cell = (codes >> cells.shift) - cells.first
        inside = (cell >= 0) & (cell < cells.size)
        np.minimum.at(least, cell[inside], ideal[inside])
        np.maximum.at(most, cell[inside], ideal[inside])
    return least, most


def _tail_ends(frame: Frame, cells: Cells) -> dict[int, int]:
    """For each end of the table that inputs go beyond, its index and the code to give there."""
    low, high = frame.curve.input.span
    beyond_last = (cells.last + 1) << cells.shift <= high
    if frame.fold:
        return {-1: frame.tails[0]} if beyond_last else {}
    ends = (0, cells.first << cells.shift > low), (-1, beyond_last)
    return {at: frame.tails[at] for at, beyond in ends if beyond}


def tables(frame: Frame, most: int) -> Iterator[UnitSpec]:
    """Each entry is the middle of its cell's outputs, with as few bits as will do."""
    curve, sizes = frame.curve, 0
    for cells in _layouts(frame, 1, most):
        least, greatest = extremes(curve, cells)
        if (greatest - least).max() > 2 * frame.tolerance:
            continue
        middle, tails = curve.saturated((least + greatest) / 2), _tail_ends(frame, cells)
        for at, code in tails.items():
            middle[at] = code
        for coarse in reversed(range(int(math.log2(frame.tolerance + 1)) + 2)):
            entries = np.rint(np.ldexp(middle, -coarse))
            given = curve.saturated(np.ldexp(entries, coarse))
            error = np.maximum(greatest - given, given - least).max()
            if error <= frame.tolerance and all(given[at] == middle[at] for at in tails):
                yield _trimmed(curve, cells, entries.astype(np.int64), coarse)
                sizes += 1
                break
        if sizes == _SIZES_TRIED:
            return


def _trimmed(curve: Curve, cells: Cells, entries: np.ndarray, coarse: int) -> UnitSpec:
    """Without the repeats at each end, which clamping the index gives for nothing."""
    changes = np.flatnonzero(entries[1:] != entries[:-1])
    first, last = (int(changes[0]), int(changes[-1]) + 1) if changes.size else (0, 0)
    first = 0 if cells.fold else first
    cells = cells._replace(first=cells.first + first, last=cells.first + last)
    return table_unit(curve, cells, entries[first : last + 1], curve.output.frac - coarse)


def knot_values(curve: Curve, cells: Cells) -> tuple[Floats, float]:
    """Knots that share each chord's sag between its ends and its middle, and the error left."""
    near, far = cells.ends(curve)
    last = curve.overshot(far[-1])
    # The last knot may lie past the last input code, where the function need not exist.
    step = last - curve.overshot(far[-1] + (1 if cells.fold else -1)) if cells.shift else 0
    knots = np.append(curve.overshot(near), last + step)
    centres = np.trunc((near + far) / 2)
    chords = knots[:-1] + np.diff(knots) * np.ldexp(abs(centres - near), -cells.shift)
    sags = curve.overshot(centres) - chords
    shares = np.pad(sags, 1, "edge")
    centre = knots[0]
    knots = knots + (shares[1:] + shares[:-1]) / 4
    if cells.fold:
        knots[0] = centre
    return knots, float(abs(sags).max()) / 2


def in_order(knots: Floats, direction: int) -> Floats:
    """The knots, never turning back, with the first and the last as they are."""
    if not direction:
        return knots
    rising = direction * knots
    return direction * np.minimum(np.maximum.accumulate(rising), max(rising[0], rising[-1]))


def _follows(frame: Frame, cells: Cells, knots: Floats) -> bool:
    """A long cell can be right at its middle and still step over the function's bend."""
    curve = frame.curve
    codes, ideal = curve.survey
    if frame.fold:
        codes, ideal = codes[codes <= 0], ideal[codes <= 0]
    along = np.ldexp(abs(codes.astype(float)) if frame.fold else codes, -cells.shift) - cells.first
    lines = curve.saturated(np.interp(along, np.arange(len(knots)), knots))
    return bool(abs(lines - ideal).max() <= 2 * frame.tolerance)


def interpolated_tables(frame: Frame, most: int) -> Iterator[UnitSpec]:
    """A last knot that is held to the tail's code may need a cell more, to come down to it."""
    for beyond in 0, 1:
        fitted = (
            (cells, *knot_values(frame.curve, cells)) for cells in _layouts(frame, beyond, most)
        )
        close = (fit for fit in fitted if fit[2] < frame.room and _follows(frame, *fit[:2]))
        for cells, knots, error in islice(close, _SIZES_TRIED):
            for at, code in _tail_ends(frame, cells).items():
                if frame.curve.saturated(knots[at]) != code:
                    knots[at] = code
            knots = in_order(knots, -frame.direction if frame.fold else frame.direction)
            guard = math.ceil(-math.log2(2 * (frame.room - error)))
            for bits in range(guard - 1, guard + 3):
                if abs(knots).max() * 2.0**bits < 2**62:
                    codes = np.rint(np.ldexp(knots, bits)).astype(np.int64)
                    yield interpolated_unit(frame.curve, cells, codes, bits)
