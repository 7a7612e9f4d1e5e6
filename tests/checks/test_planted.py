import shlex

import pytest

from tests import support
from tests.checks import planted
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.records.record import Record

SIZES = {planted.detection: 120, planted.tfds: 100, planted.speech: 100}
ONE_BY_ONE = [
    pytest.param(make, *fault, id=f"{make.__name__}-{place}-{fault[0]}")
    for make, faults in planted.FAULTS.items()
    for place, fault in enumerate(faults)
]
each_dataset = pytest.mark.parametrize("make", planted.FAULTS, ids=lambda make: make.__name__)


def write(folder, make, spoilt, size=None):
    records = [make(n) for n in range(size or SIZES.get(make, 300))]
    for number, spoil in spoilt.items():
        spoil(records[number])
    if make in planted.VOCABULARY:
        (folder / "vocab.txt").write_text(planted.vocabulary(make))
    return support.write(folder / "in.tfrecord", records)


def messages(path):
    dataset = Dataset([str(path)])
    payloads = map(dataset.payload, range(dataset.count()))
    return [Record(one).message.SerializeToString(deterministic=True) for one in payloads]


def assert_only_these_changed(before, after, mended, left_out):
    kept = [n for n in range(len(before)) if n not in left_out]
    assert len(after) == len(kept)
    assert [n for n, one in zip(kept, after, strict=True) if one != before[n]] == sorted(mended)


@each_dataset
@pytest.mark.parametrize("size", [3, 12, 50, None])
def test_sound_data_has_no_error_and_no_warning(audit, tmp_path, make, size):
    assert audit(write(tmp_path, make, {}, size)) == []


@pytest.mark.parametrize(("make", "check", "is_mended", "spoil"), ONE_BY_ONE)
def test_a_fault_is_one_finding_whose_fix_works(
    audit, cli, tmp_path, make, check, is_mended, spoil
):
    numbers = [7, 41]
    path = write(tmp_path, make, dict.fromkeys(numbers, spoil), SIZES.get(make, 400) // 2)
    found = audit(path)
    assert [(one["check"], one["records"], one["count"]) for one in found] == [(check, numbers, 2)]
    out = tmp_path / "out.tfrecord"
    ran = cli("convert", path, "-o", out, *shlex.split(found[0]["fix"]))
    assert ran.status == 0, ran.err
    assert audit(out) == []
    mended, left_out = (numbers, []) if is_mended else ([], numbers)
    assert_only_these_changed(messages(path), messages(out), mended, left_out)


@each_dataset
def test_faults_together_are_told_apart_and_fixed_at_once(audit, cli, tmp_path, make):
    faults = {3 + 4 * place: fault for place, fault in enumerate(planted.FAULTS[make])}
    path = write(tmp_path, make, {number: fault[2] for number, fault in faults.items()})
    out = tmp_path / "out.tfrecord"
    found = audit(path, "--fix", "--fix-also", "*", "-o", out)
    assert sorted((n, one["check"]) for one in found for n in one["records"]) == [
        (number, fault[0]) for number, fault in faults.items()
    ]
    assert audit(out) == []
    before, after = messages(path), messages(out)
    sound = [one for number, one in enumerate(before) if number not in faults]
    assert [one for one in after if one in before] == sound
    assert len(after) == len(sound) + sum(fault[1] for fault in faults.values())
    for one in found:
        ran = cli("convert", path, "-o", out, "--force", *shlex.split(one["fix"]))
        assert ran.status == 0, (one["fix"], ran.err)
