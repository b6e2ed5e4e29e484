# /// script
# [tool.marimo.display]
# theme = "light"
# ///
"""The marimo app. A cell runs again when a state that it reads is set; see screen.py."""

# mypy: allow-untyped-defs

import marimo

app = marimo.App(width="full", app_title="hwneuron lab")


@app.cell
def _():
    import marimo as mo

    from hwneuron.lab.screen import Screen

    frame_state, set_frame = mo.state(None, allow_self_loops=True)
    entries_state, set_entries = mo.state(None, allow_self_loops=True)
    buttons_state, set_buttons = mo.state(None, allow_self_loops=True)
    view_state, set_view = mo.state(None)
    screen = Screen(frame=set_frame, entries=set_entries, buttons=set_buttons, view=set_view)
    return buttons_state, entries_state, frame_state, screen, view_state


@app.cell
def _(frame_state, screen):
    frame = screen.widgets("frame", frame_state())
    return (frame,)


@app.cell
def _(entries_state, screen):
    entries = screen.widgets("entries", entries_state())
    return (entries,)


@app.cell
def _(buttons_state, screen):
    buttons = screen.widgets("buttons", buttons_state())
    return (buttons,)


@app.cell
def _(buttons, entries, frame, screen, view_state):
    screen.view([frame, entries, buttons], view_state())
    return
