"""Every function takes what tfrbrowse.open returned."""

import gc
import pickle

import numpy as np
import pytest

import tfrbrowse
from tests.support import write


@pytest.fixture
def path(tmp_path):
    rows = [{"id": number, "label": number % 3, "note": b"some words"} for number in range(30)]
    return write(tmp_path / "in.tfrecord", rows)


def ids(data):
    return [int(record["id"][0]) for record in data]


def test_each_function_sees_the_selection(path, tmp_path):
    import tensorflow as tf

    data = tfrbrowse.open(path, where="label == 1", rename="note=text", shuffle=True, seed=4)
    same = tmp_path / "same.tfrecord"
    assert tfrbrowse.convert(data, same) == tfrbrowse.count(data) == 10
    assert ids(tfrbrowse.open(same)) == ids(tfrbrowse.open(data)) == ids(data)
    assert tfrbrowse.diff(data, same).to_dict()["same_order"]
    assert tfrbrowse.stats(data).to_dict()["context"] == tfrbrowse.stats(same).to_dict()["context"]
    assert "text" in tfrbrowse.schema(data).to_dict()["context"]
    assert tfrbrowse.verify(data).to_dict()["records"] == 10
    assert tfrbrowse.audit(data).to_dict()["records"] == 10
    assert tfrbrowse.text(data, key="text") == tfrbrowse.text(same, key="text")
    assert '"text"' in tfrbrowse.spec(data)
    assert tfrbrowse.check(data, {"text": tf.io.FixedLenFeature([], tf.string)})
    assert [int(record["id"]) for record in tfrbrowse.load_dataset(data)] == ids(data)


def test_further_options_apply_to_the_opened_records(path):
    data = tfrbrowse.open(path, limit=9, put="label=label + 10")
    assert ids(tfrbrowse.open(data, where="label == 11")) == [1, 4, 7]
    assert tfrbrowse.count(data, limit=20) == 9


def test_opened_records_may_be_the_other_data(path):
    held_out = tfrbrowse.open(path, where="id >= 3")
    assert ids(tfrbrowse.open(path, not_in=held_out)) == [0, 1, 2]
    assert tfrbrowse.count([held_out, tfrbrowse.open(path)]) == 57


def test_what_is_opened_from_opened_records_keeps_their_copy_alive(path, tmp_path):
    (folder := tmp_path / "temp").mkdir()
    data = tfrbrowse.open(tfrbrowse.open(path, limit=9, temp_dir=folder), where="label == 1")
    gc.collect()
    assert ids(data) == ids(pickle.loads(pickle.dumps(data))) == [1, 4, 7]
    del data
    gc.collect()
    assert not list(folder.iterdir())


def test_opened_records_may_be_a_table(path):
    table = {"few": tfrbrowse.open(path, limit=2)}
    rows = tfrbrowse.sql("select id from data join few using (id) order by id", path, table=table)
    assert rows.to_dict()["rows"] == [{"id": 0}, {"id": 1}]


@pytest.mark.filterwarnings("ignore:--pack-tokens")
def test_a_size_may_be_a_pair_and_a_length_a_dict(tmp_path):
    path = write(tmp_path / "a.tfrecord", [{"pixels": bytes(784), "ids": [5, 6]}])
    options = {"view_as": "pixels=raw:uint8[28,28,1]", "resize": (2, 3)}
    assert tfrbrowse.open(path, **options)[0]["pixels"] == [bytes(6)]
    assert tfrbrowse.open(path, pack_tokens={"ids": 3})[0]["ids"].tolist() == [5, 6, 0]


@pytest.mark.parametrize("numbers", [[], range(1, 3), np.array([2, 0]), np.array([], int)])
def test_any_list_of_numbers_picks_just_those_records(tmp_path, numbers):
    path = write(tmp_path / "a.tfrecord", [{"n": n} for n in range(4)])
    assert [record["n"][0] for record in tfrbrowse.open(path, records=numbers)] == list(numbers)
