"""Headless Chromium, watched for errors and for requests that leave the page's own server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright
from support import require_tools

PATIENCE = 30_000  # milliseconds


def watched_page(chromium, *allowed):
    """A page and its list of faults. `allowed` are the prefixes that it may fetch."""
    page = chromium.new_page(viewport={"width": 1366, "height": 768})
    faults, own = [], (*allowed, "data:", "blob:")
    page.set_default_timeout(PATIENCE)
    page.on("console", lambda note: note.type == "error" and faults.append(note.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    for event in "request", "websocket":
        page.on(event, lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    return page, faults


@contextmanager
def laptop_page(*allowed):
    """Starts the browser, and yields a `watched_page`."""
    require_tools("chromium")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield watched_page(chromium, *allowed)
        chromium.close()


def assert_well_drawn(page):
    """Every picture has loaded, and nothing runs off the side."""
    page.wait_for_function("() => [...document.images].every(image => image.complete)")
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
