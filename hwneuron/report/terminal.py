"""Reports and progress bars on a terminal."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table as RichTable

from hwneuron.report.document import Report, Table, Text

_UNWRAPPED = 250  # columns, where the output is a file or a pipe


def printable(text: str) -> str:
    """Users' text without the control codes that a terminal would obey."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """A reader such as `head` has had enough, but the command may still have files to write."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())
        self.quiet = True


def _console(file: io.StringIO | None = None) -> Console:
    console = _Console(file=file, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _UNWRAPPED
    return console


def print_report(report: Report, file: io.StringIO | None = None) -> None:
    console = _console(file)
    console.print(printable(report.title), style="bold", soft_wrap=True)
    console.print(printable(report.conclusion), soft_wrap=True)
    for block in report.blocks:
        if isinstance(block, Text):
            console.print("\n" + printable(block.text), soft_wrap=True)
        elif isinstance(block, Table):
            table = RichTable(
                box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
            )
            for name, numeric in zip(block.columns, block.numeric, strict=True):
                table.add_column(
                    printable(name), justify="right" if numeric else "left", overflow="fold"
                )
            for row in block.cells:
                table.add_row(*map(printable, row))
            console.print("\n" + printable(block.title), style="bold", soft_wrap=True)
            console.print(table)
            if block.note:
                console.print(printable(block.note), style="dim", soft_wrap=True)


def print_plain(text: str) -> None:
    _console().out(text)


def as_text(report: Report) -> str:
    text = io.StringIO()
    print_report(report, text)
    return text.getvalue().rstrip()


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield `update(done, total)`. The bar is on stderr, and only if that is a terminal."""
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
