"""A report as one self-contained HTML page, or as a fragment for a notebook."""

from base64 import b64encode
from importlib.util import find_spec

from jinja2 import Environment, PackageLoader

from hwneuron import __version__
from hwneuron.files import StrPath, replacing
from hwneuron.report.document import Plot, Report
from hwneuron.report.figures import svg


def _render(template: str, report: Report, *, plots: bool) -> str:
    def image(plot: Plot) -> str:
        return "data:image/svg+xml;base64," + b64encode(svg(plot)).decode()

    environment = Environment(
        loader=PackageLoader("hwneuron.report"), autoescape=True, trim_blocks=True
    )
    blocks = [
        (type(block).__name__, block)
        for block in report.blocks
        if plots or not isinstance(block, Plot)
    ]
    return environment.get_template(template).render(
        report=report, blocks=blocks, image=image, version=__version__
    )


def html_page(report: Report) -> str:
    return _render("page.html", report, plots=True)


def html_fragment(report: Report) -> str:
    """A notebook still shows the tables where matplotlib is not installed."""
    return _render("report.html", report, plots=find_spec("matplotlib") is not None)


def save_html(report: Report, path: StrPath) -> None:
    page = html_page(report)
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")
