"""Times hwneuron beside its peers in one run, and writes the table and plot that the docs show."""

import os

# These would hold NumPy's BLAS to an older CPU's kernels. They are read when NumPy is imported.
os.environ.pop("OPENBLAS_CORETYPE", None)
os.environ.pop("OPENBLAS_L2_SIZE", None)

import importlib
from pathlib import Path

import apytypes
import click
import numba
from threadpoolctl import threadpool_limits

from benchmarks.commands import command_seconds
from benchmarks.harness import seconds
from benchmarks.results import Row, markdown, plot
from hwneuron.kernels.threads import thread_count

GROUPS = ("mac", "network", "training")
DOCS = Path(__file__).parent.parent / "docs"


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice([*GROUPS, "commands"]))
@click.option("--only", default="", help="Run the contests whose names hold this text.")
@click.option("--threads", type=int, help="For hwneuron and every peer.  [default: every core]")
@click.option("--write", is_flag=True, help="Rewrite docs/benchmark-results.md and its plot.")
def main(groups: tuple[str, ...], only: str, threads: int | None, write: bool) -> None:
    """Run the GROUPS of benchmarks, or all of them."""
    threads = thread_count(threads)
    os.environ["HWNEURON_THREADS"] = str(threads)
    threadpool_limits(threads)
    numba.set_num_threads(threads)
    apytypes.reset_thread_pool(threads)
    rows = []
    for group in (group for group in GROUPS if group in groups or not groups):
        for contest in importlib.import_module(f"benchmarks.{group}").contests():
            if only in contest.name:
                click.echo(contest.name, err=True)
                ours, *theirs = seconds(contest)
                rows += [
                    Row(contest, peer, ours, time)
                    for peer, time in zip(contest.peers, theirs, strict=True)
                ]
    commands = list(command_seconds()) if "commands" in groups or not (groups or only) else []
    page = markdown(rows, commands, threads)
    click.echo(page)
    if write:
        (DOCS / "benchmark-results.md").write_text(page, encoding="utf-8")
        plot(rows, DOCS / "images" / "benchmarks.png")


main()
