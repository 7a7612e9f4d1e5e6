"""Writes the screenshots from the running browser, on the demo's data.

Run it from the project's root: python -m screenshots.take [NAME...]
"""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from screenshots.tour import film
from tests.tui.support import browsing, burst, press, settled, shown
from tfrbrowse.demo import write_demo

FOLDER = Path(__file__).parent.resolve()
ROBOT = "robot/robot-train.tfrecord-00000-of-00001"
SENSORS = "sensors@4.tfrecord"


class Wait(str):
    """A step that waits for this text."""


class Typed(str):
    """A step that types this text."""


#: Name: the path, the terminal's size, and the steps. A plain step is keys with spaces between.
SCENES = {
    "browser": ("shapes.tfrecord", (136, 36), ["j s s j l"]),
    "player": (
        ROBOT,
        (140, 42),
        ["i", Wait("wrist_image"), "1 less_than_sign 9 greater_than_sign 6"],
    ),
    "sound": ("tensors.tfrecord", (110, 28), ["2 i", Wait("Hz")]),
    "picture": ("shapes.tfrecord", (120, 36), ["j i", Wait("▀")]),
    "gallery": ("shapes.tfrecord", (120, 36), ["M", Wait("▀")]),
    "tokens": ("tokens.tfrecord", (120, 30), ["t j", Wait("Text of #1")]),
    "aligned": ("tokens.tfrecord", (120, 24), ["W", Wait("tokens")]),
    "export": (SENSORS, (120, 34), ["s s j s x", Wait("Preview of")]),
    "statistics": ("shapes.tfrecord", (150, 42), ["I", Wait("class balance"), "j j j j j"]),
    "audit": ("flawed.tfrecord", (120, 36), ["A", Wait("Do not train"), "j", Wait("min>max")]),
    "edit": (
        "shapes.tfrecord",
        (120, 34),
        [
            *("E up", Typed("caption=text"), "down down"),
            *(Typed("boxes=len(image/object/bbox/xmin)"), "down down", Typed("120,160")),
            Wait("JPEG 160x120"),
        ],
    ),
    "damage": ("damaged.tfrecord", (100, 24), ["exclamation_mark"]),
    "spec": (SENSORS, (150, 42), [Wait("of 2,000 records fail"), "ctrl+n", Wait("Record 3")]),
}


async def take(name: str) -> None:
    path, size, steps = SCENES[name]
    script = "train.py" if name == "spec" else None
    async with browsing(path, size=size, spec_path=script) as pilot:
        for step in steps:
            if isinstance(step, Wait):
                await shown(pilot, step)
            elif isinstance(step, Typed):
                burst(pilot, *step)
                await shown(pilot, step)
            else:
                await press(pilot, *step.split())
        await pilot.pause(2)
        await settled(pilot)
        svg = pilot.app.export_screenshot(title=f"tfrbrowse {path}", simplify=True)
    # The template fetches a web font, which a README cannot, and the fallback does as well.
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    # Some viewers would drop the spaces that a run of text starts with.
    (FOLDER / f"{name}.svg").write_text(svg.replace("<svg ", '<svg xml:space="preserve" ', 1))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as demo:
        write_demo(demo)
        os.chdir(demo)
        os.environ.update(COLORTERM="truecolor", XDG_STATE_HOME=demo)
        for scene in sys.argv[1:] or [*SCENES, "tour"]:
            asyncio.run(film(FOLDER / "tour.gif") if scene == "tour" else take(scene))
