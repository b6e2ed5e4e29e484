"""Headless Chromium, watched for errors and for requests that leave the page's own server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright
from support import require_tools

PATIENCE = 30_000  # milliseconds


@contextmanager
def laptop_page(*allowed):
    """Yields a page and its list of faults. `allowed` are the prefixes that it may fetch."""
    require_tools("chromium")
    expect.set_options(timeout=PATIENCE)
    faults, own = [], (*allowed, "data:", "blob:")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = chromium.new_page(viewport={"width": 1366, "height": 768})
        page.set_default_timeout(PATIENCE)
        page.on("console", lambda note: note.type == "error" and faults.append(note.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        for event in "request", "websocket":
            page.on(event, lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        yield page, faults
        chromium.close()


def assert_well_drawn(page):
    """Every picture has loaded, and nothing runs off the side."""
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
