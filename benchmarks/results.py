"""The benchmark's table and plot."""

from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm
from matplotlib.figure import Figure

from benchmarks.harness import Contest, Peer
from hwneuron.kernels.isa import choose_isa

PACKAGES = ("numpy", "numba", "apytypes", "fxpmath", "onnxruntime", "hls4ml", "cmsisdsp")


class Row(NamedTuple):
    contest: Contest
    peer: Peer
    ours: float
    theirs: float

    @property
    def speed_up(self) -> float:
        return self.theirs / self.ours


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def _time(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{_figure(seconds * scale)} {unit}"


def markdown(rows: list[Row], commands: list[tuple[str, float]], threads: int) -> str:
    lines = [
        "# Benchmark results",
        "",
        "Written by `python -m benchmarks --write`; [speed.md](speed.md) gives the method.",
        f"CPU: {llvm.get_host_cpu_name()}, {choose_isa().name}, {threads} threads. "
        f"Peers: {', '.join(f'{name} {version(name)}' for name in PACKAGES)}.",
        "",
        "![Speed-up over each peer](images/benchmarks.png)",
        "",
        "| work | hwneuron | GMAC/s | peer | its time | same bits | speed-up | target |",
        "|---|--:|--:|---|--:|---|--:|--:|",
    ]
    for row in rows:
        rate = _figure(row.contest.macs / row.ours / 1e9) if row.contest.macs else ""
        own = [row.contest.name, _time(row.ours), rate]
        cells = [
            *(own if row.peer is row.contest.peers[0] else [""] * 3),
            *(row.peer.name, _time(row.theirs), "checked" if row.peer.codes else "no"),
            f"{_figure(row.speed_up)}×",
            f"{_figure(row.peer.target)}×" + ", **missed**" * (row.speed_up < row.peer.target),
        ]
        lines.append(f"| {' | '.join(cells)} |")
    if commands:
        lines += ["", "| command | time |", "|---|--:|"]
        lines += [f"| {name} | {seconds:.2f} s |" for name, seconds in commands]
    return "\n".join(lines) + "\n"


def plot(rows: list[Row], path: Path) -> None:
    figure = Figure((10, 0.27 * len(rows) + 1), layout="constrained")
    axes = figure.subplots()
    names = [f"{row.contest.name}: {row.peer.name}" for row in rows]
    colours = ["C0" if row.speed_up >= row.peer.target else "C1" for row in rows]
    axes.barh(names, [row.speed_up for row in rows], color=colours, log=True)
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(range(len(rows)), [f"{_figure(row.speed_up)}×" for row in rows], size=8.5)
    axes.plot([row.peer.target for row in rows], names, "k|", markersize=11, label="target")
    axes.axvline(1, color="grey", linewidth=0.8)
    axes.set(xlabel="hwneuron's speed-up (orange: target missed)", ylim=(len(rows) - 0.4, -0.6))
    axes.tick_params(labelsize=8.5)
    axes.legend(loc="upper right")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=100)
