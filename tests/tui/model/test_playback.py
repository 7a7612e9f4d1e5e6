from tfrbrowse.tui.model.playback import Playback


class Clock:
    seconds = 0.0

    def __call__(self):
        return self.seconds


def playing(count):
    clock = Clock()
    playback = Playback(clock)
    playback.count = count
    playback.play()
    return playback, clock


def test_steps_that_there_was_no_time_for_are_dropped():
    playback, clock = playing(80)
    clock.seconds = 2.5
    playback.advance()
    assert playback.step == 25
    playback.change_speed(1)
    clock.seconds = 3.5
    playback.advance()
    assert playback.step == 45


def test_it_stops_at_the_end_and_then_starts_over():
    playback, clock = playing(8)
    clock.seconds = 60
    playback.advance()
    assert (playback.step, playback.is_playing) == (7, False)
    playback.play()
    assert (playback.step, playback.is_playing) == (0, True)


def test_marks_never_cross_and_a_second_press_takes_one_away():
    playback, _ = playing(80)
    for step, mark in (10, playback.mark_first), (60, playback.mark_last):
        playback.go_to(step)
        mark()
    assert playback.kept == range(10, 61)
    playback.go_to(70)
    playback.mark_first()
    assert playback.kept == range(70, 80)
    playback.mark_first()
    assert not playback.is_marked
