"""Serves the lab to this computer's own browser."""

import gc
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import marimo
import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hwneuron import HwNeuronError
from hwneuron.lab.blocks import render
from hwneuron.lab.chapters import chips, sigmoid
from hwneuron.lab.session import Session

HOST = "127.0.0.1"
# Whatever marimo's own page may ask for, the browser fetches nothing from another host.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'self'"


class Doorway:
    """Hands the settings to the app, and keeps other sites' pages away from a student's work."""

    def __init__(self, app: ASGIApp, settings: dict[str, str]) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _POLICY
            await send(message)

        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_local = host.partition(":")[0] in (HOST, "localhost")
        if is_local and headers.get("origin") in (None, f"http://{host}"):
            await self.app({**scope, "meta": self.settings}, receive, send_with_policy)
        else:
            await PlainTextResponse("The lab answers only its own page.", 403)(scope, receive, send)


def _prepare() -> None:
    """Fill the caches while the browser loads, so that no chapter is slow to open."""
    Session().html({})
    sigmoid.prepare()
    chips.prepare()
    gc.freeze()  # or collecting the plots would walk every imported module, and jolt a slider


@contextmanager
def _notebook() -> Iterator[ASGIApp]:
    """marimo's app. Its sessions are closed afterwards, or their threads would block the exit."""
    built: list[Any] = []

    def remember(app: ASGIApp) -> ASGIApp:
        built.append(app)
        return app

    builder = marimo.create_asgi_app(quiet=True, html_head=render("head.html"))
    source = str(Path(__file__).with_name("app.py"))
    try:
        yield builder.with_app(path="", root=source, middleware=[remember]).build()
    finally:
        for app in built:
            app.state.session_manager.close_all_sessions()


def serve(port: int, folder: Path, language: str, ready: Callable[[str], Any]) -> None:
    """Runs until interrupted. Port 0 takes a free one; `ready` gets the address."""
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise HwNeuronError(
            f"cannot listen on port {port}: {error.strerror}; leave out --port to take a free one"
        ) from None
    with listener, _notebook() as app:
        doorway = Doorway(app, {"folder": str(folder), "language": language})
        config = uvicorn.Config(
            doorway, lifespan="off", log_level="error", timeout_graceful_shutdown=2
        )
        threading.Thread(target=_prepare, daemon=True).start()
        ready(f"http://{HOST}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])
