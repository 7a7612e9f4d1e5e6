import re
import shlex

import pytest

from tests import support
from tests.support import TFRBROWSE
from tests.tui.terminal import Terminal


@pytest.fixture
def path(tmp_path):
    records = [{"id": n, "name": f"item {n}\x1b[31m"} for n in range(100)]
    return support.write(tmp_path / "items.tfrecord", records)


def test_select_and_export_through_a_pty(path, tmp_path):
    with Terminal([*TFRBROWSE, path], cwd=tmp_path) as terminal:
        terminal.wait_for(r"item 0\x1b[31m")
        terminal.send("jsjs")
        terminal.wait_for("2 selected")
        terminal.send("x")
        terminal.wait_for("tfrbrowse convert")
        terminal.send("\x13")
        terminal.wait_for("Wrote 2 records")
        terminal.send("q")
        assert terminal.exit_status() == 0
    [exported] = tmp_path.glob("*.jsonl")
    assert [line["id"] for line in support.lines(exported.read_text())] == [[1], [3]]


def test_piped_data_leaves_the_keyboard_working(path):
    line = f"gzip < {shlex.quote(str(path))} | {shlex.join(TFRBROWSE)} -"
    with Terminal(["sh", "-c", line], size=(80, 24), env={"NO_COLOR": "1"}) as terminal:
        terminal.wait_for("#0 of 100 ")
        terminal.send(":50\r")
        terminal.wait_for("#50 of 100 ")
        terminal.send("G")
        terminal.wait_for("item 99")
        terminal.send("lp")
        terminal.wait_for("Press Enter to return")
        terminal.send("\n")
        terminal.wait_for("item 98")
        terminal.send("q")
        assert terminal.exit_status() == 0
    greys = {16, 59, 102, 145, 188, *range(231, 256)}
    assert set(map(int, re.findall(rb"[34]8;5;(\d+)", terminal.received))) <= greys
    assert b"8;2;" not in terminal.received
    assert b"99\x1b[31m" not in terminal.received


def test_with_no_path_a_picker_opens(path):
    with Terminal(TFRBROWSE, size=(80, 24), cwd=path.parent) as terminal:
        terminal.wait_for("items.tfrecord")
        terminal.send("ite")
        terminal.wait_for("› items.tfrecord")
        terminal.send("\r")
        terminal.wait_for("#0 of 100 ")
        terminal.send("\x03")
        assert terminal.exit_status() == 0


def test_without_a_terminal_it_points_to_cat(cli, path):
    ran = cli(path)
    assert ran.status == 2
    assert "tfrbrowse cat" in ran.err


def test_a_key_straight_after_esc_loses_neither(path):
    with Terminal([*TFRBROWSE, path], size=(80, 24)) as terminal:
        terminal.wait_for("#0 of 100 ")
        terminal.send("?\x1bj?\x1b:40\r?\x1b\x1b[B")
        terminal.wait_for("#41 of 100 ")
        terminal.send("?\x1b[")
        terminal.wait_for("#40 of 100 ")
        terminal.send("?\x1bb")
        terminal.wait_for("#20 of 100 ")
        terminal.send("/one two")
        terminal.wait_for("one two")
        terminal.send("\x1bb")
        terminal.wait_for(lambda: terminal.background_of("two") != terminal.background_of("one "))
        terminal.send("X")
        terminal.wait_for("one Xtwo")
