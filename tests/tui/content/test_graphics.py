"""The bytes of the two graphics protocols, read as their specifications say."""

import base64
import io
import re
import sys

import numpy as np
import pexpect
import pytest
from PIL import Image

from tests import support

pytest.importorskip("textual_image", reason="the graphics extra is not installed")
RED, BLUE = (220, 30, 30), (20, 40, 200)


def sent(tmp_path, monkeypatch, protocol, last):
    """Up to the pattern `last`, for a picture that is red above and blue below."""
    image, stream = Image.new("RGB", (40, 30), BLUE), io.BytesIO()
    image.paste(RED, (0, 0, 40, 15))
    image.save(stream, "PNG")
    path = support.write(tmp_path / "a.tfrecord", [{"image": stream.getvalue()}])
    # As over SSH.
    monkeypatch.setenv("TERM", "xterm-256color")
    for name in "COLORTERM", "TMUX", "NO_COLOR":
        monkeypatch.delenv(name, raising=False)
    arguments = [*support.TFRBROWSE[1:], str(path), "--graphics", protocol]
    with pexpect.spawn(sys.executable, arguments, timeout=120, maxread=1 << 16) as terminal:
        terminal.expect_exact("PNG 40x30")
        terminal.send("i")
        terminal.expect(last)
        return (terminal.before + terminal.after).decode(errors="replace")


def assert_is_the_picture(pixels):
    height, width = pixels.shape[:2]
    assert width / height == pytest.approx(4 / 3, rel=0.1)
    assert pixels[height // 4, width // 2].tolist() == pytest.approx(RED, abs=4)
    assert pixels[height * 3 // 4, width // 2].tolist() == pytest.approx(BLUE, abs=4)


def test_kitty_gets_a_png_a_placement_and_cells_that_name_it(tmp_path, monkeypatch):
    text = sent(tmp_path, monkeypatch, "kitty", "\U0010eeee".encode() + b".{20}")
    commands = [
        (dict(pair.split("=") for pair in control.split(",")), payload)
        for control, payload in re.findall(r"\x1b_G([^;\x1b]*);?([^\x1b]*)\x1b\\", text)
    ]
    colour = re.findall(r"38;2;(\d+);(\d+);(\d+)", text.partition("\U0010eeee")[0])[-1]
    named = int.from_bytes(bytes(map(int, colour)), "big")
    *chunks, (placement, _) = [c for c in commands if int(c[0].get("i", -1)) & 0xFFFFFF == named]
    assert (placement["a"], placement["U"]) == ("p", "1")
    assert [control["m"] for control, _ in chunks] == ["1"] * (len(chunks) - 1) + ["0"]
    assert all(c["f"] == "100" and len(data) <= 4096 and len(data) % 4 == 0 for c, data in chunks)
    png = base64.b64decode("".join(data for _, data in chunks), validate=True)
    assert_is_the_picture(np.asarray(Image.open(io.BytesIO(png)).convert("RGB")))


def test_sixel_bands_paint_the_picture(tmp_path, monkeypatch):
    form = r'\x1bP[\d;]*q"1;1;(\d+);(\d+)([^\x1b]+)\x1b\\'
    width, height, data = re.findall(form, sent(tmp_path, monkeypatch, "sixel", form.encode()))[-1]
    pixels, palette, x, y = np.zeros((int(height) + 6, int(width), 3)), {}, 0, 0
    token = re.compile(r"#(\d+)(?:;2;(\d+);(\d+);(\d+))?|(?:!(\d+))?([?-~])|([$-])")
    assert token.sub("", data) == ""
    for register, *percent, repeat, sixel, move in token.findall(data):
        if register:
            chosen = register
            palette |= {register: [int(part) * 2.55 for part in percent]} if percent[0] else {}
        elif move:
            x, y = 0, y + 6 * (move == "-")
        else:
            rows = [y + bit for bit in range(6) if ord(sixel) - 63 >> bit & 1]
            pixels[rows, x : (x := x + int(repeat or 1))] = palette[chosen] if rows else 0
    assert_is_the_picture(pixels[: int(height)])
