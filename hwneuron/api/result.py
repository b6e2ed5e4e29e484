"""What every result that users hold can do."""

from abc import ABC, abstractmethod
from typing import Any

from hwneuron.files import StrPath
from hwneuron.report.document import Plot, Report


class Reportable(ABC):
    """It prints as tables, shows tables and plots in a notebook, and saves as a page."""

    @abstractmethod
    def report(self) -> Report: ...

    @abstractmethod
    def as_dict(self) -> dict[str, Any]:
        """What `--json` prints."""

    def __str__(self) -> str:
        return str(self.report())

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    def figure(self) -> Any:
        """The plots, as one matplotlib Figure."""
        from hwneuron.report.figures import figure

        return figure([block for block in self.report().blocks if isinstance(block, Plot)])

    def save_plot(self, path: StrPath) -> None:
        from hwneuron.report.figures import save_plots

        save_plots(self.report(), path)

    def save_html(self, path: StrPath) -> None:
        from hwneuron.report.html import save_html

        save_html(self.report(), path)
