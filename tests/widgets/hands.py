"""Working a desk as a browser would: through its widgets."""

import html
import re

import ipywidgets as w

from lib.record.events import CallEvent


def walk(widget):
    """Every widget on screen."""
    if widget.layout.display != "none":
        yield widget
        for child in getattr(widget, "children", ()):
            yield from walk(child)


def markup_of(panel):
    shown = (
        each.value if isinstance(each, w.HTML) else getattr(each, "html", "") for each in walk(panel.widget)
    )
    return "\n".join(each for each in shown if "<style>" not in each)


def words(panel):
    return html.unescape(re.sub(r"<[^>]*>", " ", markup_of(panel)))


def press(control, tooltip, times=1):
    button = next(each for each in walk(control.widget) if each.tooltip == tooltip)
    for _ in range(times):
        button.click()


def click(panel, label):
    """Press the button or the choice on screen that has this label."""
    for each in walk(panel.widget):
        if isinstance(each, w.Button) and each.description == label:
            assert not each.disabled, words(panel)
            return each.click()
        if isinstance(each, w.ToggleButtons) and label in each._options_labels:
            each.label = label
            return None
    raise LookupError(label)


def point(cameras, name, u, v):
    cameras._handle_custom_msg({"camera": name, "pixel": [u, v]}, [])


def hit(owner, *keys, scene=None):
    """Press keys, such as "Enter" or "Shift+ArrowUp"."""
    for key in keys:
        press = {"key": key.removeprefix("Shift+"), "shift": key.startswith("Shift+")}
        owner.keys._handle_custom_msg(press | {"scene": owner.keys.scene if scene is None else scene}, [])


def enter(form, **values):
    for name, value in values.items():
        if isinstance(value, list):
            for number, each in zip(form.controls[name].numbers, value, strict=True):
                number.value = str(each)
        else:
            form.controls[name].editor.value = str(value)
    return form.controls


def fill(console, tool, **values):
    console.tabs.value = tool
    return enter(console.forms.form(tool), **values)


def send(console, tool, **values):
    fill(console, tool, **values)
    console.send.click()


def calls(console):
    return console.session.journal.events_of(CallEvent)
