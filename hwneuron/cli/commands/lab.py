from contextlib import suppress
from pathlib import Path

import click

from hwneuron.errors import import_extra


@click.command()
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port. [default: a free one]"
)
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.option(
    "--language",
    default="en",
    show_default=True,
    help="A built-in language, or a translation's .toml file.",
)
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder that keeps each variant's entries. [default: the user's data folder]",
)
def command(port: int, no_browser: bool, language: str, work: Path | None) -> None:
    """Open the teaching lab in a browser. It needs no network."""
    import threading
    import webbrowser

    from platformdirs import user_data_path

    from hwneuron.lab.words import load_words

    load_words(language)
    for module in "marimo", "matplotlib":
        import_extra(module, "lab")
    from hwneuron.lab.server import serve

    folder = (work or user_data_path("hwneuron") / "lab").absolute()

    def ready(address: str) -> None:
        click.echo(address)
        click.echo(f"Your work is kept in {folder}. Press Ctrl-C to stop.", err=True)
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(port, folder, language, ready)
