"""`audit --schema FILE` as a gate for tomorrow's data."""

import numpy as np
import pyarrow as pa
import pytest

import tfrbrowse
from tests import support
from tests.description import days

SIZE = 600
BROKEN_DECLARATIONS = {
    *("prices as text", "times in milliseconds", "a key gone", "a key with gaps"),
    "two values for one",
}


def findings(path, schema, **options):
    report = tfrbrowse.audit(path, schema=schema, **options).to_dict()
    return [found for found in report["findings"] if found["check"].startswith("schema")]


def written(folder, columns):
    return support.write(folder / "day.tfrecord", days.records(columns))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    tfrbrowse.schema(written(folder, days.day(0, SIZE)), save=folder / "clicks.yaml")
    return folder / "clicks.yaml"


@pytest.mark.parametrize(("number", "size"), [(0, SIZE), (1, SIZE), (30, 25), (400, 2000)])
def test_good_days_pass(cli, saved, tmp_path, number, size):
    path = written(tmp_path, days.day(number, size))
    ran = cli("audit", path, "--schema", saved)
    assert ran.status == 0 and "warning:" not in ran.out, ran.out


@pytest.mark.parametrize("fault", days.FAULTS)
def test_bad_days_fail_at_the_right_key(saved, tmp_path, fault):
    found = findings(written(tmp_path, days.spoilt(days.day(1, SIZE), fault)), saved)
    assert {finding["key"] for finding in found} == {days.FAULTS[fault][0]}
    is_broken = fault in BROKEN_DECLARATIONS
    verdict = found[0]["severity"], found[0]["proven"]
    assert verdict == (("error", True) if is_broken else ("warning", False))


def test_drift_alone_fails_the_audit(cli, saved, tmp_path):
    fault = next(fault for fault in days.FAULTS if fault not in BROKEN_DECLARATIONS)
    path = written(tmp_path, days.spoilt(days.day(1, SIZE), fault))
    ran = cli("audit", path, "--schema", saved)
    assert ran.status == 1 and "schema_drift" in ran.out and "error:" not in ran.out
    assert cli("audit", path, "--schema", saved, "--fail-on", "never").status == 0


def test_the_gate_needs_no_names(tmp_path):
    def unnamed(columns):
        dates = "day", "is_weekend"
        columns = {key: values for key, values in columns.items() if key not in dates}
        return written(tmp_path, {f"k{n}": values for n, values in enumerate(columns.values())})

    schema = tmp_path / "s.yaml"
    tfrbrowse.schema(unnamed(days.day(0, SIZE)), save=schema)
    assert findings(unnamed(days.day(9, SIZE)), schema) == []
    for fault in "prices in cents", "times in milliseconds", "no clicks":
        assert findings(unnamed(days.spoilt(days.day(9, SIZE), fault)), schema)


def test_a_file_sorted_by_price_still_watches_its_prices(tmp_path):
    prices = sorted(days.day(0, SIZE)["price"])
    tfrbrowse.schema(written(tmp_path, {"price": prices}), save=tmp_path / "s.yaml")
    assert findings(written(tmp_path, {"price": [100 * p for p in prices]}), tmp_path / "s.yaml")


def test_a_rate_of_one_in_two_thousand_may_not_fall_to_zero(tmp_path):
    def day(name, every):
        sales = np.arange(1, 40_001) % every == 0
        tfrbrowse.write(pa.table({"sale": sales.astype(int)}), tmp_path / name)
        return tmp_path / name

    schema = tmp_path / "s.yaml"
    tfrbrowse.schema(day("a.tfrecord", 2000), save=schema)
    assert findings(day("b.tfrecord", 2500), schema) == []
    assert [found["key"] for found in findings(day("c.tfrecord", 10**6), schema)] == ["sale"]


def test_only_the_chosen_keys_are_held_to_it(saved, tmp_path):
    path = written(tmp_path, days.spoilt(days.day(1, SIZE), "no clicks"))
    assert findings(path, saved, keys="price,site") == []


def test_only_the_warnings_of_the_saved_data_are_accepted(saved, tmp_path):
    columns = days.day(1, SIZE)
    columns["age"][::50] = -999
    report = tfrbrowse.audit(written(tmp_path, columns), schema=saved).to_dict()
    severities = {(found["check"], found["key"]): found["severity"] for found in report["findings"]}
    assert (severities["missing", "rating"], severities["placeholder", "age"]) == (
        "note",
        "warning",
    )


def test_a_new_key_is_a_warning(saved, tmp_path):
    [found] = findings(written(tmp_path, days.day(1, 50) | {"new": [1] * 50}), saved)
    assert (found["check"], found["key"], found["severity"]) == ("schema_new_key", "new", "warning")


@pytest.mark.parametrize(
    ("lines", "odd"),
    [
        ("{dtype: int64, values: [1, 2]}", 3),
        ("{dtype: int64, min: 1, max: 2}", 0),
        ("{shape: []}", [1, 2]),
        ("{shape: [], required: true}", ("int64", [])),
    ],
)
def test_a_declaration_names_the_record_that_breaks_it(tmp_path, lines, odd):
    (tmp_path / "s.yaml").write_text(f"version: 1\nkeys:\n  x: {lines}\n")
    path = support.write(tmp_path / "a.tfrecord", [{"x": 1}, {"x": odd}, {"x": 2}])
    assert [found["records"] for found in findings(path, tmp_path / "s.yaml")] == [[1]]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("keys: {prise: {max: 9}}", ["schema_unused"]),
        ("feature_lists: {price: {max: 9}}", ["schema_unused"]),
        ("keys: {site: {min: 1}}", ["schema_unused"]),
        ("keys: {ts: {role: time, unit: ms}}", ["schema_domain"]),
        ("keys: {ts: {role: time, unit: s}, coupon: {max: 9}}", []),
    ],
)
def test_a_declaration_that_misses_its_mark_does_not_pass(cli, tmp_path, lines, expected):
    schema = tmp_path / "s.yaml"
    schema.write_text(f"version: 1\n{lines}\n")
    path = written(tmp_path, days.day(1, 50))
    assert [found["check"] for found in findings(path, schema)] == expected
    assert cli("audit", path, "--schema", schema).status == bool(expected)


def test_a_key_that_the_sample_misses_is_held_to_it(tmp_path):
    (tmp_path / "s.yaml").write_text("version: 1\nkeys:\n  rare: {dtype: int64}\n")
    records = [{"n": n} for n in range(6000)]
    records[4001] = {"n": 4001, "rare": "text"}
    path = support.write(tmp_path / "a.tfrecord", records)
    assert [found["records"] for found in findings(path, tmp_path / "s.yaml")] == [[4001]]


@pytest.mark.parametrize(("mass", "passes"), [(0.75, True), (0.8, False)])
def test_the_mass_of_a_tfx_domain_counts_values(tmp_path, mass, passes):
    (tmp_path / "s.pbtxt").write_text(
        'feature { name: "x" type: BYTES string_domain { value: "in" } '
        f"distribution_constraints {{ min_domain_mass: {mass} }} }}"
    )
    path = support.write(tmp_path / "a.tfrecord", [{"x": ["in", "in", "in", "out"]}, {}, {}, {}])
    assert (findings(path, tmp_path / "s.pbtxt") == []) == passes


def test_a_tfx_domain_may_forbid_nan(tmp_path):
    schema = 'feature { name: "x" type: FLOAT float_domain { disallow_nan: true } }'
    (tmp_path / "s.pbtxt").write_text(schema)
    path = support.write(tmp_path / "a.tfrecord", [{"x": 0.5}, {"x": float("nan")}])
    assert [found["records"] for found in findings(path, tmp_path / "s.pbtxt")] == [[1]]


def test_a_key_that_an_edit_changes_is_not_new(tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"price": n / 7} for n in range(50)])
    tfrbrowse.schema(path, save=tmp_path / "a.yaml")
    found = findings(path, tmp_path / "a.yaml", put=["price=abs(price)", "tax=price / 5"])
    assert [(finding["check"], finding["key"]) for finding in found] == [("schema_new_key", "tax")]


def actions(path, seed, change=lambda vectors: vectors, form="list"):
    drawn = np.random.default_rng(seed).normal(size=(SIZE, 4, 8)) * [1, 0.01, 1, 1, 1, 1, 1, 1]
    episodes = change(drawn + [5, 0, -5, 0, 0, 0, 0, 0]).astype("f4")
    forms = {
        "list": lambda steps: {"action": steps[0].tolist()},
        "steps": lambda steps: {"action": steps.ravel().tolist()},
        "raw": lambda steps: {"action": steps[0].tobytes()},
    }
    return support.write(path, list(map(forms[form], episodes)))


FORMS = {"list": {}, "steps": {"action": "array[-1,8]"}, "raw": {"action": "raw:float32[8]"}}
#: Each with the dimension that is told.
CHANGES = {
    "swapped": (lambda vectors: vectors[..., [2, 1, 0, 3, 4, 5, 6, 7]], 0),
    "scaled": (lambda vectors: vectors * [1, 100, 1, 1, 1, 1, 1, 1], 1),
    "dead": (lambda vectors: vectors * [1, 1, 1, 0, 1, 1, 1, 1], 3),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_dimension_of_a_vector_may_not_drift(cli, tmp_path, form):
    base, schema = actions(tmp_path / "a.tfrecord", 0, form=form), tmp_path / "s.yaml"
    meanings = [f"--as={key}={meaning}" for key, meaning in FORMS[form].items()]
    cli("schema", base, "--save", schema, *meanings)
    for seed in range(4):
        fresh = actions(tmp_path / "b.tfrecord", seed, form=form)
        assert findings(fresh, schema) == []
    assert "No drift." in cli("diff", base, fresh, *meanings).out
    for change, place in CHANGES.values():
        path = actions(tmp_path / "b.tfrecord", 9, change, form)
        [found] = findings(path, schema)
        assert found["cause"].startswith(f"in dimension {place}, ")
        assert f"dimension {place} " in cli("diff", base, path, *meanings).out


def test_a_file_that_was_saved_without_dimensions_still_serves(tmp_path):
    schema = tmp_path / "s.yaml"
    tfrbrowse.schema(actions(tmp_path / "a.tfrecord", 0), save=schema)
    lines = schema.read_text().splitlines(keepends=True)
    schema.write_text("".join(line for line in lines if "dimensions:" not in line))
    assert findings(actions(tmp_path / "b.tfrecord", 1), schema) == []


@pytest.mark.parametrize(("key", "classes"), [("label", 2), ("label", 30), ("flag", 2)])
def test_a_new_class_in_one_record_of_a_hundred_is_drift(tmp_path, key, classes):
    def day(seed, new):
        numbers = np.random.default_rng(seed).integers(0, classes, 3000)
        numbers[:new] = classes
        return written(tmp_path, {key: numbers.tolist(), "target": [0.5] * 3000})

    tfrbrowse.schema(day(0, 0), save=tmp_path / "s.yaml")
    assert findings(day(1, 0), tmp_path / "s.yaml") == []
    [found] = findings(day(1, 30), tmp_path / "s.yaml")
    assert f"such as '{classes}'" in found["cause"]
