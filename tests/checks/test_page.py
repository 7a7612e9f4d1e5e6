"""The HTML page, and the evidence that it shares with the browser."""

import json
import random
import re
import shutil
import subprocess
from html import unescape

import pytest

import tfrbrowse
from tests import support
from tests.checks import planted
from tfrbrowse.checks.evidence.exhibits import Exhibits, reader_of
from tfrbrowse.checks.evidence.verdict import Verdict, key_rows

MARKUP = "</span><img src=x onerror=alert(1)><script>document.title=1</script>"
#: The page allows no script, so a frame around it does the measuring.
PROBE = """<body><iframe src="report.html" width="900" onload="
const page = this.contentDocument, all = selector => [...page.querySelectorAll(selector)];
document.body.textContent = JSON.stringify({
  widths: all('img').map(image => image.naturalWidth), text: page.body.innerText,
  active: all('script, link, [onerror], img:not([src^=data])').length,
  links: all('a').map(link => Boolean(page.querySelector(link.getAttribute('href')))),
  bars: all('.charts td div').filter(bar => bar.offsetWidth).length,
  cut: all('.charts th').filter(label => label.scrollWidth > label.clientWidth).length,
  marked: all('.as-error').map(mark => mark.innerText),
  pair: all('.pair img').map(image => image.getBoundingClientRect()).map(box => [box.x, box.y]),
  overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
})"></iframe>"""


def sides_of(report, check, number):
    finding = next(finding for finding in report.findings if finding.check == check)
    return Exhibits.of_report(report, reader_of(report.job)).of(finding, number)


def marked(side, role):
    return [text for spans in side.lines.values() for text, own in spans if own == role]


def test_the_page_in_a_browser(cli, tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    records = [planted.detection(n) | {MARKUP: [MARKUP, "b"][n % 2]} for n in range(40)]
    for record in records:
        names = record[planted.CLASS + "text"]
        record[planted.CLASS + "text"] = [MARKUP if name == "otter" else name for name in names]
    records[5][planted.BOX + "ymin"][0] = 0.95
    del records[9][MARKUP]
    path = support.write(tmp_path / "<b>.tfrecord", [*records, records[20]])
    assert cli("audit", path, "--html", tmp_path / "report.html").status == 1
    (tmp_path / "probe.html").write_text(PROBE)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    options += ["--allow-file-access-from-files", f"--user-data-dir={tmp_path / 'profile'}"]
    command = [chromium, *options, (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=180).stdout
    seen = json.loads(unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))
    assert (seen["active"], seen["overflow"], seen["cut"]) == (0, 0, 0)
    assert len(seen["widths"]) > 10 and all(seen["widths"]) and seen["bars"] > 10
    assert seen["links"] and all(seen["links"]) and "0.95" in seen["marked"]
    (left, top), (right, other_top) = seen["pair"]
    assert left < right and top == other_top
    assert seen["text"].index("Do not train on this") < seen["text"].index("box_inverted")
    for text in "class balance", "absent in 2.4% (1)", "record 5, box 0", MARKUP, "<b>.tf":
        assert text in seen["text"]


def test_a_leak_shows_the_shared_passage_on_both_sides(tmp_path):
    draw = random.Random(0)
    words = ["".join(draw.choices("aeioubdfgklmnprst", k=5)) for _ in range(3000)]

    def text(length):
        return " ".join(draw.choices(words, k=length))

    train, test = [text(200) for _ in range(60)], [text(30) for _ in range(20)]
    train[7] = f"{text(150)} {test[3]} {text(20)}"
    paths = [
        support.write(tmp_path / name, ({"text": document} for document in documents))
        for name, documents in (("a.tfrecord", train), ("b.tfrecord", test))
    ]
    ours, theirs = sides_of(tfrbrowse.audit(paths[0], against=paths[1]), "near_leak", 7)
    assert marked(ours, "shared") == [test[3]] == marked(theirs, "shared")
    assert theirs.caption.startswith("record 3 of")


def test_the_step_at_fault_is_marked_as_the_edits_leave_it(tmp_path):
    draw = random.Random(0)
    episodes = [[[draw.random(), draw.random()] for _ in range(20 + n % 5)] for n in range(30)]
    episodes[4][11] = [0.25, float("nan")]
    records = (support.sequence_example({}, {"pose": steps}) for steps in episodes)
    path = support.write(tmp_path / "a.tfrecord", records)
    (side,) = sides_of(tfrbrowse.audit(path, rename="pose=xy", shuffle=True), "nan", 4)
    assert marked(side, "error") == ["[0.25, nan]"] and list(side.lines) == ["xy"]
    assert (side.curve.shape, side.marked_point) == ((24, 2), 11)


def test_the_verdict_counts_each_record_once_and_the_gaps_are_listed(tmp_path):
    draw = random.Random(0)
    records = [{"x": draw.random(), "y": draw.random(), "never": ("float", [])} for _ in range(50)]
    for record in records[::2]:
        record["half"] = draw.random()
    path = support.write(tmp_path / "a.tfrecord", records)
    report = tfrbrowse.audit(path)
    gaps = [(row.key, row.gaps) for row in key_rows(report)]
    assert gaps[:3] == [
        ("never", "empty in 100% (50)"),
        ("half", "absent in 50.0% (25)"),
        ("x", ""),
    ]
    records[3]["x"] = records[3]["y"] = records[8]["y"] = float("nan")
    verdict = Verdict.of(tfrbrowse.audit(support.write(path, records), keys="x,y"))
    assert verdict.advice.startswith("Do not train") and "2 of 50 records" in verdict.extent
    clean = Verdict.of(tfrbrowse.audit(path, records="10:", keys="x,y"))
    assert clean.advice == "Nothing in what was checked speaks against training on this."
