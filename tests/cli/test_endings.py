"""How a command ends when its surroundings are unkind."""

import os
import pty
import signal
import stat
import subprocess
import time

import pytest

from tests.support import TFRBROWSE, write


def test_a_closed_pipe_does_not_hide_a_failure(tmp_path):
    ours, theirs = (write(tmp_path / f"{n}.tfrecord", [{"a": n}]) for n in (1, 2))
    theirs.write_bytes(theirs.read_bytes() + b"junk")
    for arguments, status in (
        (["verify", theirs], 1),
        (["diff", ours, theirs, "-n1"], 1),
        (["cat", ours], 0),
    ):
        reader, writer = os.pipe()
        os.close(reader)
        ran = subprocess.run([*TFRBROWSE, *arguments], stdout=writer, stderr=subprocess.PIPE)
        os.close(writer)
        assert (ran.returncode, ran.stderr) == (status, b"")


@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_force_keeps_the_permissions(cli, tmp_path, mode):
    (output := tmp_path / "o.jsonl").touch()
    output.chmod(mode)
    assert cli("convert", write(tmp_path / "a", [{"a": 1}]), "-o", output, "--force").status == 0
    assert stat.S_IMODE(output.stat().st_mode) == mode and output.read_text()


def test_closed_standard_streams_do_no_harm(tmp_path):
    command = [*TFRBROWSE, "convert", write(tmp_path / "a", [{"a": 1}]), "-o", tmp_path / "o.jsonl"]
    subprocess.run(command, preexec_fn=lambda: os.closerange(0, 3), check=True)
    assert (tmp_path / "o.jsonl").read_text() == '{"a":[1]}\n'


def test_a_terminal_is_known_by_its_name_too(cli, tmp_path):
    ours, theirs = pty.openpty()
    source = write(tmp_path / "a", [{"a": "\x1b[2J"}])
    assert cli("convert", source, "--to", "tfrecord", "-o", os.ttyname(theirs)).status == 2
    assert cli("convert", source, "--to", "csv", "-o", os.ttyname(theirs)).status == 0
    assert b"\x1b" not in os.read(ours, 1000)
    os.close(ours)
    os.close(theirs)


def test_a_signal_that_repeats_leaves_no_spill_file_and_no_shard(tmp_path):
    source = write(tmp_path / "a.gz", [{"a": n} for n in range(5000)], "gzip")
    (folder := tmp_path / "out").mkdir()
    with subprocess.Popen(
        [*TFRBROWSE, "convert", source, "--shuffle", "-o", folder / "a@5000"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and len(list(folder.glob(".*/*"))) < 200:
            time.sleep(0.01)
        while process.poll() is None:
            process.send_signal(signal.SIGINT)
            time.sleep(0.002)
        assert (process.returncode, process.stderr.read(), os.listdir(folder)) == (130, b"", [])
