"""What holds for every check, tried on every planted fault."""

from random import Random

import pytest

import tfrbrowse
from tests import support
from tests.checks import planted
from tests.checks.test_planted import write

each_dataset = pytest.mark.parametrize("make", planted.FAULTS, ids=lambda make: make.__name__)

#: Faults that only a name can show: which lists are classes, weights or positions.
NEED_NAMES = {
    planted.detection: {"unequal_lengths", "label_unknown", "label_name_mismatch"},
    planted.bert: {"nothing_to_learn", "position_outside", "token_out_of_range"},
    planted.t5: {"tokens_unknown"},
}
#: Faults that sound data also has, once they are common. The manual lists them under its limits.
MAY_BE_MEANT = {(planted.table, "rare_spelling"), (planted.episodes, "label_unknown")}


def listed(path):
    findings = tfrbrowse.audit(path).findings
    return {n for finding in findings if finding.severity != "note" for n in finding.listed()}


@each_dataset
def test_renaming_the_keys_loses_no_finding_that_values_support(tmp_path, make):
    faults = {3 + 4 * place: fault for place, fault in enumerate(planted.FAULTS[make])}
    path = write(tmp_path, make, {number: fault[2] for number, fault in faults.items()}, 150)
    names = [f"{key}=k{place}" for place, key in enumerate(make(0))]
    tfrbrowse.convert(path, tmp_path / "renamed.tfrecord", rename=names)
    lost = faults.keys() - listed(tmp_path / "renamed.tfrecord")
    assert {faults[number][0] for number in lost} <= NEED_NAMES.get(make, set())


@each_dataset
def test_a_fault_does_not_fade_as_it_spreads(tmp_path, make):
    spoilt = Random(0).sample(range(80), 20)
    faded = [
        (place, check)
        for place, (check, _, spoil) in enumerate(planted.FAULTS[make])
        if (make, check) not in MAY_BE_MEANT
        if len(listed(write(tmp_path, make, dict.fromkeys(spoilt, spoil), 80)) & {*spoilt}) < 13
    ]
    assert faded == []


@each_dataset
def test_what_was_not_checked_is_in_the_last_line_even_if_ignored(tmp_path, make):
    path = support.write(tmp_path / "a.tfrecord", map(make, range(12)))
    report = tfrbrowse.audit(path, ignore="partly_checked")
    assert any("only 12 records" in line for line in report.to_dict()["not_checked"])
    assert "Not all was checked" in str(report).splitlines()[-1]
