"""Sends the terminal only the changes of style, which saves nearly half of a repaint's bytes.

Textual resets the style after each run of text, and spells it out in full before the next.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from textual.drivers.linux_driver import LinuxDriver

_SET_STYLE = re.compile(r"\x1b\[([\d;]*)m")
_PARAMETER = re.compile(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+")
_ONLY_MOVES = re.compile(r"(\n?\x1b\[\d+;\d+H)*")
_FOREGROUND, _BACKGROUND = re.compile(r"[39]\d"), re.compile(r"4\d|10\d")


class ThriftyDriver(LinuxDriver):
    def write(self, data: str) -> None:
        super().write(shortened(data))


class _Style(NamedTuple):
    effects: str = ""
    foreground: str = ""
    background: str = ""


def shortened(data: str) -> str:
    """What draws the same on a terminal whose style starts plain."""
    parts = _SET_STYLE.split(data)
    shown = wanted = _Style()
    for position in range(1, len(parts), 2):
        wanted = _applied(wanted, parts[position])
        needed = (
            wanted if position == len(parts) - 2 else _needed(parts[position + 1], shown, wanted)
        )
        parts[position], shown = _change(shown, needed), needed
    return "".join(parts)


def _needed(text: str, shown: _Style, wanted: _Style) -> _Style:
    if _ONLY_MOVES.fullmatch(text):
        return shown
    if not (text.strip(" ") or wanted.effects):
        # A plain blank looks the same in any foreground.
        return wanted._replace(foreground=shown.foreground)
    return wanted


@lru_cache(maxsize=4096)
def _applied(style: _Style, parameters: str) -> _Style:
    for parameter in _PARAMETER.findall(parameters or "0"):
        if parameter == "0":
            style = _Style()
        elif _FOREGROUND.match(parameter):
            style = style._replace(foreground=parameter)
        elif _BACKGROUND.match(parameter):
            style = style._replace(background=parameter)
        else:
            style = style._replace(effects=f"{style.effects};{parameter}".lstrip(";"))
    return style


@lru_cache(maxsize=4096)
def _change(shown: _Style, wanted: _Style) -> str:
    pairs = list(zip(shown, wanted, strict=True))
    if shown.effects not in ("", wanted.effects) or any(old and not new for old, new in pairs):
        parameters = ["0", *filter(None, wanted)]
    else:
        parameters = [new for old, new in pairs if new != old]
    return f"\x1b[{';'.join(parameters)}m" if parameters else ""
