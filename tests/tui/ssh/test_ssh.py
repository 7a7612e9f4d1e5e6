import base64
import os
import random
import re

import psutil
import pytest

from tests.pipeline.processes import assert_all_end, bytes_in, workers_of
from tests.support import TFRBROWSE, lines, write
from tests.tui.terminal import Terminal

DOWN, END, CTRL_S, CTRL_U = "\x1b[B", "\x1b[F", "\x13", "\x15"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    """Wide enough to fill the screen, with values that differ from row to row."""
    chance = random.Random(0)
    records = [
        {"a": f"item {n}.", **{f"x{i:02}": chance.randrange(10**5) for i in range(50)}}
        for n in range(500)
    ]
    return write(tmp_path_factory.mktemp("data") / "items.tfrecord", records)


@pytest.fixture(params=["ssh", "ssh and tmux"])
def browser(request, server, path, tmp_path):
    inside = [*request.getfixturevalue("tmux"), "new"] if "tmux" in request.param else []
    with Terminal(server.command([*inside, *TFRBROWSE, path], tmp_path)) as terminal:
        terminal.wait_for("#0 of 500 ")
        terminal.wait_for("item 0.")
        yield terminal


def clipboard(terminal):
    sent = re.findall(rb"\x1b\]52;\w*;([\w+/=]+)(?:\x07|\x1b\\)", terminal.received)
    return base64.b64decode(sent[-1]).decode() if sent else None


def test_open_move_resize_copy_export_and_quit(browser, tmp_path):
    browser.send("G")
    browser.wait_for("#499 of 500 ")
    browser.wait_for("item 499.")
    browser.resize(200, 60)
    browser.wait_for(
        lambda: any(len(line.rstrip()) == 200 for line in browser.text.split("\n")[50:58])
    )
    browser.send("Y")
    browser.wait_for(lambda: clipboard(browser))
    (copied,) = lines(clipboard(browser))
    assert copied["a"] == ["item 499."]
    browser.send("x")
    browser.wait_for("tfrbrowse convert")
    browser.send(CTRL_S)
    browser.wait_for("Wrote 1 record")
    browser.send("q")
    assert browser.exit_status() == 0
    (exported,) = tmp_path.iterdir()
    assert lines(exported.read_text()) == [copied]


@pytest.mark.parametrize("browser", ["ssh"], indirect=True)
def test_a_move_sends_little_and_an_idle_screen_nothing(browser, record_property):
    # The sample repaints the screen, however late it comes.
    browser.wait_for("Schema, from")
    browser.send(DOWN * 15)
    browser.wait_for("#15 of 500 ")
    browser.drain(2)
    sent = []
    # Far enough that the table scrolls.
    for number in range(16, 30):
        before = len(browser.received)
        browser.send(DOWN)
        browser.wait_for(f"#{number} of 500 ")
        browser.drain(0.25)
        sent.append(len(browser.received) - before)
    record_property("bytes per move", sent)
    assert max(sent) < 8000, sent
    browser.drain(1)
    assert browser.drain(2) == 0


def test_a_hang_up_leaves_no_process_and_no_partial_file(server, tmp_path_factory, tmp_path):
    records = [{"text": f"item {n}." + " word" * 200} for n in range(2000)]
    shard = write(tmp_path_factory.mktemp("data") / "items.tfrecord", records)
    for number in range(2000):
        os.link(shard, shard.with_name(f"more-{number}.tfrecord"))
    with Terminal(server.command([*TFRBROWSE, shard.parent], tmp_path)) as terminal:
        terminal.wait_for("item 0.")
        terminal.send("a")
        terminal.send("x")
        terminal.wait_for("tfrbrowse convert")
        # A format that worker processes write, not threads.
        terminal.send(f"{END}{CTRL_U}out.pbtxt")
        terminal.wait_for("-o out.pbtxt")
        terminal.send(CTRL_S)
        terminal.wait_for(lambda: bytes_in(tmp_path))
        assert workers_of(server.pid)
        family = psutil.Process(server.pid).children(recursive=True)
        terminal.child.kill(9)
        assert_all_end(family)
    assert not os.listdir(tmp_path)
