import pyte
from hypothesis import given
from hypothesis import strategies as st

from tfrbrowse.tui.shell.driver import shortened

STYLES = ["0", "", "1", "3;4", "22", "7;31", "39", "92;104", "38;5;1;48;5;0", "1;38;2;4;0;38"]
PARTS = [*(f"\x1b[{style}m" for style in STYLES), "a", " ", "\n\x1b[2;1H", "\x1b[1;3H", "\x1b[K"]
PARTS += ["\x1b[0m\x1b[38;5;1;48;5;2m", "\x1b[0m\x1b[38;2;1;2;3;48;2;0;0;0m"]


def seen(cell):
    is_blank = cell.data == " " and not (cell.reverse or cell.underscore)
    return cell._replace(fg=None) if is_blank else cell


def drawn(data):
    screen = pyte.Screen(20, 4)
    pyte.Stream(screen).feed(data)
    return [[seen(screen.buffer[y][x]) for x in range(20)] for y in range(4)], screen.cursor.attrs


@given(st.lists(st.lists(st.sampled_from(PARTS), max_size=25).map("".join), min_size=10))
def test_the_screen_is_the_same(writes):
    for data in writes:
        assert drawn(shortened(data)) == drawn(data)


def test_only_what_changes_is_sent():
    data = "\x1b[31;44ma\x1b[0m\x1b[32;44mb\x1b[0m\n\x1b[2;1H\x1b[32;44mc\x1b[0m"
    assert shortened(data) == "\x1b[31;44ma\x1b[32mb\n\x1b[2;1Hc\x1b[0m"
