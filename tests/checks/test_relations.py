"""Keys that keep their usual values, but no longer go with each other."""

import numpy as np
import pytest

from tests.checks.test_methods import alarms, generator, written

LAST_SHARD = list(range(600, 800))


def order(n):
    random = generator(n)
    area, items = random.lognormal(4, 0.4), int(random.integers(1, 9))
    price, fee = round(area * random.lognormal(0, 0.25), 2), round(random.uniform(1, 30), 2)
    return {"area": area, "price": price, "fee": fee, "items": items, "hour": n * 7 % 24}


def with_total(formula):
    def make(n):
        record = order(n)
        return record | {"total": round(formula(record), 2)}

    return make


SUM = with_total(lambda record: record["price"] + record["fee"])
PRODUCT = with_total(lambda record: record["price"] * record["items"])


@pytest.mark.parametrize("make", [order, SUM, PRODUCT], ids=["loose", "sum", "product"])
def test_columns_that_go_together_throughout_are_sound(tmp_path, make):
    assert alarms(written(tmp_path, make, count=800)) == []


@pytest.mark.parametrize(("check", "step"), [("misfit", 1000), ("slipped", 1)])
def test_a_column_that_was_joined_to_other_rows_is_found(tmp_path, check, step):
    def make(n):
        return order(n) | {"price": order(n + step * (n in LAST_SHARD))["price"]}

    [found] = alarms(written(tmp_path, make, count=800))
    assert (found.check, {key.name for key in found.keys}) == (check, {"area", "price"})
    assert len(set(found.listed()) ^ set(LAST_SHARD)) <= 10 and not found.proven


def test_a_narrow_range_is_no_broken_relation(tmp_path):
    records = list(map(order, range(800)))
    records.sort(key=lambda record: 50 < record["area"] < 60)
    found = alarms(written(tmp_path, records.__getitem__, count=800))
    assert "misfit" not in [finding.check for finding in found]


@pytest.mark.parametrize(
    ("make", "term"), [(SUM, "fee"), (PRODUCT, "items")], ids=["sum", "product"]
)
@pytest.mark.parametrize("spoilt", [[7, 41, 555], list(range(3, 800, 9))], ids=["few", "many"])
def test_records_that_break_a_formula_are_found(tmp_path, make, term, spoilt):
    def spoil(record):
        record["total"] *= 1.3

    [found] = alarms(written(tmp_path, make, spoil, spoilt, count=800))
    assert (found.check, found.listed()) == ("misfit", spoilt)
    assert {key.name for key in found.keys} == {"total", "price", term}


def test_a_column_that_mostly_equals_another_may_differ_from_it(tmp_path):
    def make(n):
        record = order(n)
        return record | {"paid": record["price"] * (1 if n % 9 else 0.8)}

    assert alarms(written(tmp_path, make, count=800)) == []


def test_positions_that_miss_their_masks_are_found(tmp_path):
    def make(n):
        random = generator(n)
        ids = random.zipf(1.3, 40) % 3000 + 200
        positions = np.sort(random.choice(np.arange(2, 40), 5, replace=False))
        ids[positions] = 103
        positions -= n in range(50, 100)
        return {"input_ids": ids.tolist(), "masked_lm_positions": positions.tolist()}

    [found] = alarms(written(tmp_path, make))
    assert (found.key.name, found.listed()) == ("masked_lm_positions", list(range(50, 100)))


def test_columns_that_were_rounded_one_by_one_keep_their_formula(tmp_path):
    def make(n):
        start, length = generator(n).normal(40, 9, 2)
        return {"start": round(start), "length": round(length), "end": round(start + length)}

    assert alarms(written(tmp_path, make, count=800)) == []


@pytest.mark.parametrize(("start", "checks"), [(40, []), (30, ["label_giveaway"])])
def test_a_future_that_repeats_the_end_of_its_past_is_found(tmp_path, start, checks):
    def make(n):
        readings = generator(n).normal(0, 1, 50).cumsum().tolist()
        return {"past_values": readings[:40], "future_values": readings[start : start + 10]}

    assert [finding.check for finding in alarms(written(tmp_path, make))] == checks
