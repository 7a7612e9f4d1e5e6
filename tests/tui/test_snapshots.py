"""Layout only. Behaviour is asserted in the other tests."""

import pytest

from tests import support
from tests.tui.support import browser, press, settled, until


@pytest.mark.parametrize(
    ("size", "keys"),
    [
        ((80, 24), "j s l"),
        ((80, 24), "2 G l l l"),
        ((80, 24), "3 j"),
        ((120, 32), "j s l"),
        ((200, 60), "G"),
    ],
    ids=["table", "record", "schema", "split", "large"],
)
def test_layout(snap_compare, tmp_path, monkeypatch, size, keys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("NO_COLOR", raising=False)
    records = [
        support.sequence_example(
            {"id": n, "name": f"walk {n}", **({"score": n / 8} if n % 3 else {})},
            {"position": [[n + step / 2, 1.0] for step in range(2 + n % 3)]},
        )
        for n in range(50)
    ]
    support.write(tmp_path / "walks.tfrecord", records)

    async def drive(pilot):
        await settled(pilot)
        await press(pilot, *keys.split())
        await until(pilot, lambda: not pilot.app.tasks.is_busy(pilot.app.main.preview))

    assert snap_compare(browser("walks.tfrecord"), terminal_size=size, run_before=drive)
