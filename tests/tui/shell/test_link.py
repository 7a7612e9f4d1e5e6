"""The player in a real pty, whose terminal answers only when the test lets it."""

from tests import support
from tests.tui.terminal import Terminal

QUESTION, ANSWER = b"\x1b[6n", "\x1b[1;1R"


def test_no_frame_is_sent_until_the_last_has_arrived_and_keys_are_answered_meanwhile(demo):
    command = [*support.TFRBROWSE, demo / "robot", "--split", "train"]
    with Terminal(command, size=(100, 30)) as terminal:
        answered = 0

        def answering_until(text):
            nonlocal answered
            while answered < terminal.received.count(QUESTION):
                terminal.send(ANSWER)
                answered += 1
            return text in terminal.text

        terminal.wait_for("i play")
        terminal.send("i")
        terminal.wait_for(lambda: answering_until("wrist_image") and "step 0 of" in terminal.text)
        terminal.send(" ")
        terminal.wait_for(lambda: answering_until("▶"))
        terminal.drain(1)
        assert terminal.received.count(QUESTION) == answered + 1
        terminal.send("+")
        terminal.wait_for("20/s")
        assert terminal.received.count(QUESTION) == answered + 1
        terminal.wait_for(lambda: answering_until("step 46 of 47"))
