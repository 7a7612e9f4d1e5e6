"""Dialogs that close before they have finished opening."""

import pytest

from tests import support
from tests.tui.support import browsing, press, until
from tfrbrowse.tui.dialog import Dialog


@pytest.mark.parametrize("keys", ["x", "2 enter", "I", "F"])
async def test_a_dialog_that_is_closed_before_its_first_paint_does_nothing_more(
    tmp_path, monkeypatch, keys
):
    record = {"series": [float(n) for n in range(20)]}
    async with browsing(support.write(tmp_path / "a.tfrecord", [record])) as pilot:
        app, put_off = pilot.app, []
        monkeypatch.setattr(Dialog, "_invoke_later", lambda _, *call: put_off.append(call))
        await pilot.press(*keys.split())
        await until(pilot, lambda: put_off)
        await app.pop_screen()
        # Textual gives such a call to whichever screen is on top by then.
        monkeypatch.setattr(app.jobs, "start", None)
        for call in put_off:
            app.main._invoke_later(*call)
        await press(pilot, "s")
        assert app.state.selected
