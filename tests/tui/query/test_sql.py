import tfrbrowse
from tests.support import write
from tests.tui.support import browsing, enter, screen, shown


async def submit(pilot, text):
    pilot.app.focused.value = text
    await pilot.press("enter")


async def test_a_query_of_the_matches_is_shown_and_exported(tmp_path):
    records = [{"site": ["[b]news", "shop"][number % 2], "n": number} for number in range(10)]
    out = tmp_path / "sums.csv"
    out.write_text("older")
    async with browsing(write(tmp_path / "a.tfrecord", records)) as pilot:
        await enter(pilot, "ampersand", "n < 6")
        await pilot.press("Q")
        await shown(pilot, "6 rows, 2 columns")

        await submit(pilot, "select sight from data")
        await shown(pilot, "The columns of data are")
        await submit(pilot, "select site, sum(n) total from data group by 1 order by 1")
        await shown(pilot, "2 rows, 2 columns")
        rows = [line.strip("│ ").split() for line in screen(pilot).splitlines()]
        assert ["0", "[b]news", "6"] in rows and ["1", "shop", "9"] in rows

        await pilot.press("ctrl+s")
        await submit(pilot, str(out))
        await shown(pilot, "Write over it?")
        assert out.read_text() == "older"
        await pilot.press("y")
        await shown(pilot, "Wrote 2 records")
    assert [int(record["total"][0]) for record in tfrbrowse.open(out)] == [6, 9]
