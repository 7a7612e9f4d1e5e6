"""Sends the terminal only the changes of style, which saves nearly half of a repaint's bytes.

Textual resets the style after each run of text, and spells it out in full before the next.
"""

import re
from functools import lru_cache
from typing import Any

from textual.app import App
from textual.drivers.linux_driver import LinuxDriver

from tfrbrowse.tui.shell.link import Link, Verbatim

_COLOUR = r"8;(?:5;\d+|2;\d+;\d+;\d+)"
#: A reset and then two colours is most of a picture, and is read without a call of our own.
_SET_STYLE = re.compile(rf"\x1b\[(?:0m\x1b\[(3{_COLOUR});(4{_COLOUR})|([\d;]*))m")
_PARAMETER = re.compile(rf"[34]{_COLOUR}|\d+")
_ONLY_MOVES = re.compile(r"(\n?\x1b\[\d+;\d+H)*")
_FOREGROUND, _BACKGROUND = re.compile(r"[39]\d"), re.compile(r"4\d|10\d")


class ThriftyDriver(LinuxDriver):
    def __init__(self, link: Link, app: App[Any], **options: Any) -> None:
        super().__init__(app, **options)
        link.write = self.write

    def write(self, data: str) -> None:
        super().write(data if isinstance(data, Verbatim) else shortened(data))


#: Effects such as bold, the foreground and the background, each as its parameters.
_Style = tuple[str, str, str]
_PLAIN: _Style = ("", "", "")


def shortened(data: str) -> str:
    """What draws the same on a terminal whose style starts plain."""
    parts = _SET_STYLE.split(data)
    shown = wanted = _PLAIN
    written = parts[:1]
    for start in range(1, len(parts), 4):
        foreground, background, parameters, text = parts[start : start + 4]
        wanted = ("", foreground, background) if foreground else _applied(wanted, parameters)
        if _ONLY_MOVES.fullmatch(text):
            needed = shown
        elif wanted[0] or text.strip(" "):
            needed = wanted
        else:
            # A plain blank looks the same in any foreground.
            needed = "", shown[1], wanted[2]
        written += _change(shown, needed), text
        shown = needed
    return "".join(written) + _change(shown, wanted)


@lru_cache(maxsize=4096)
def _applied(style: _Style, parameters: str) -> _Style:
    effects, foreground, background = style
    for parameter in _PARAMETER.findall(parameters or "0"):
        if parameter == "0":
            effects, foreground, background = _PLAIN
        elif _FOREGROUND.match(parameter):
            foreground = parameter
        elif _BACKGROUND.match(parameter):
            background = parameter
        else:
            effects = f"{effects};{parameter}".lstrip(";")
    return effects, foreground, background


def _change(shown: _Style, wanted: _Style) -> str:
    if shown == wanted:
        return ""
    (old_effects, old_fore, old_back), (effects, fore, back) = shown, wanted
    if old_effects not in ("", effects) or (old_fore and not fore) or (old_back and not back):
        parameters = ["0", *wanted]
    else:
        parameters = [new for old, new in zip(shown, wanted, strict=True) if new != old]
    return f"\x1b[{';'.join(filter(None, parameters))}m"
