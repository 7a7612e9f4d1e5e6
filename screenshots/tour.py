"""The animation at the top of the README, filmed from the running browser on the demo's data."""

from pathlib import Path

from PIL import Image
from textual.pilot import Pilot

from screenshots.painting import painted
from tests.tui.support import browsing, press, shown, until
from tfrbrowse.formats.options import ReadOptions

SIZE = (124, 38)


class Film:
    def __init__(self) -> None:
        self.frames: list[Image.Image] = []
        self.milliseconds: list[int] = []

    async def hold(self, pilot: Pilot[bool], seconds: float) -> None:
        """The screen as it is now stays for that long."""
        await pilot.pause()
        frame = painted(pilot.app.screen._compositor.render_strips(), SIZE)
        self.frames.append(frame.quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE))
        self.milliseconds.append(round(seconds * 1000))


async def film(path: Path) -> None:
    reel = Film()
    await _episode(reel)
    await _pictures(reel)
    first, *rest = reel.frames
    first.save(path, save_all=True, append_images=rest, duration=reel.milliseconds, loop=0)


async def _episode(reel: Film) -> None:
    async with browsing("robot", read=ReadOptions(split="train"), size=SIZE) as pilot:
        await shown(pilot, "i plays")
        await reel.hold(pilot, 2)
        await press(pilot, "i")
        await shown(pilot, "wrist_image")
        stage, now = pilot.app.screen, 0.0
        # Filming a frame takes longer than showing it, so the player gets a clock that waits.
        stage.playback.clock = lambda: now
        await pilot.press("space")
        for step in range(stage.playback.last_step + 1):
            now = step / stage.playback.rate
            await until(pilot, lambda step=step: stage.drawing.framing.step == step)
            await reel.hold(pilot, 1 / stage.playback.rate)


async def _pictures(reel: Film) -> None:
    async with browsing("flawed.tfrecord", size=SIZE) as pilot:
        for number in range(3):
            await shown(pilot, f"#{number}  image/encoded")
            await reel.hold(pilot, 0.8)
            await press(pilot, "j")
        await press(pilot, "M")
        await until(pilot, lambda: not pilot.app.tasks.is_busy(pilot.app.screen))
        await pilot.pause(1)
        await reel.hold(pilot, 2)
        await press(pilot, "escape", "A")
        await shown(pilot, "box_")
        await pilot.pause(2)
        await reel.hold(pilot, 3.5)
