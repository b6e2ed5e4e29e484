"""Joins a `Session` to marimo's widgets.

marimo remakes all of a cell's widgets when the cell runs, which would drop a slider in mid-drag
or a text cursor. So the controls are split into zones, each made by its own cell, and a zone is
remade only when it must show something that the browser does not have already.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import marimo as mo
from markupsafe import escape

from hwneuron.lab.page import Control
from hwneuron.lab.session import Session

Redraw = Callable[[object], None]


class Screen:
    """`redraws` rerun the cells of "frame", "entries", "buttons" and the whole "view"."""

    def __init__(self, **redraws: Redraw) -> None:
        request, self._address = mo.app_meta().request, mo.query_params()
        settings: Any = request.meta if request else {}
        self.session = Session(
            self._address.to_dict(), Path(settings["folder"]), settings["language"]
        )
        self._redraws, self._shown = redraws, self._zones()

    def _zones(self) -> dict[str, list[Control]]:
        controls = self.session.page.controls
        return {
            "frame": self.session.frame,
            "entries": [each for each in controls if each.kind != "button"],
            "buttons": [each for each in controls if each.kind == "button"],
        }

    def widgets(self, zone: str, _trigger: object) -> dict[str, Any]:
        return {control.key: self._widget(control) for control in self._shown[zone]}

    def view(self, zones: Sequence[Mapping[str, Any]], _trigger: object) -> mo.Html:
        widgets = {key: widget.text for zone in zones for key, widget in zone.items()}
        return mo.Html(self.session.html(widgets))

    def _changed(self, key: str, value: Any) -> None:
        place = self.session.place
        self.session.change(key, value)
        for zone, wanted in self._zones().items():
            in_browser = [
                replace(each, value=value) if each.key == key and each.kind != "button" else each
                for each in self._shown[zone]
            ]
            self._shown[zone] = wanted
            if in_browser != wanted:
                self._redraws[zone](object())
        self._redraws["view"](object())
        for name, part in self.session.place.items():
            if part != place[name]:
                self._address[name] = part

    def _widget(self, control: Control) -> Any:
        changed, value = partial(self._changed, control.key), control.value
        label = str(escape(control.label))
        values = {name: option for option, name in control.options}
        chosen = dict(control.options).get(value)
        match control.kind:
            case "slider":
                steps = list(values.values())
                return mo.ui.slider(steps=steps, value=value, full_width=True, on_change=changed)
            case "choice":
                return mo.ui.dropdown(
                    values, chosen, allow_select_none=False, full_width=True, on_change=changed
                )
            case "tabs":
                tabs: Any = dict.fromkeys(values, "")
                return mo.ui.tabs(tabs, chosen, on_change=lambda name: changed(values[name]))
            case "text" | "entry":
                on_enter = control.kind == "entry"
                return mo.ui.text(value, debounce=on_enter, full_width=True, on_change=changed)
            case "notes":
                return mo.ui.text_area(
                    value, rows=9, debounce=False, full_width=True, on_change=changed
                )
            case "cell":
                return mo.ui.checkbox(value, on_change=changed)
            case "button":
                return mo.ui.button(label=label, on_change=changed)
            case "download":
                return mo.download(
                    lambda: self.session.page.files[control.key](), value, label=label
                )
        return mo.Html("")
