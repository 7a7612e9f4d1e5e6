"""A module reads the stored bytes, which are not always what tfrbrowse shows."""

import re
import shlex
from pathlib import Path

import pytest

import tfrbrowse
from tests.support import write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.pipeline.job import Job
from tfrbrowse.specs.writing.survey import starting_source

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def spec_after_the_advice(cli, *arguments):
    refused = cli("spec", *arguments)
    assert (refused.status, refused.out) == (2, "")
    command = shlex.split(re.search("`tfrbrowse (convert .*?)`", refused.err)[1])
    assert cli(*command).status == 0
    return cli("spec", command[-1]).out


def test_classes_that_are_matched_by_name(tf, cli):
    key = "image/object/class/label"
    for name, classes in ("a", ["car", "dog"]), ("b", ["dog", "car"]):
        Path(name).mkdir()
        items = [f'item {{ id: {n} name: "{text}" }}' for n, text in enumerate(classes, 1)]
        Path(name, "label_map.pbtxt").write_text("\n".join(items))
        write(Path(name, "data.tfrecord"), [{key: [1]}])
    assert "merged.tfrecord" in spec_after_the_advice(cli, "a", "b")
    assert [int(row[key]) for row in tfrbrowse.load_dataset(["a", "b"])] == [1, 2]


@pytest.fixture
def lists():
    documents = [{"grade": 2, "place": [0.5, 1.5, 2.5]}, {"grade": 0, "place": [3.5, 4.5, 5.5]}]
    queries = [{"query": "tea", "docs": documents}, {"query": "car", "docs": documents[:1]}]
    tfrbrowse.write(queries, "lists.tfrecord", to="elwc")
    return "lists.tfrecord"


@pytest.mark.parametrize("options", [(), ("--keys", "docs/*"), ("--put", "one=1")])
def test_spec_has_ranking_lists_converted(cli, lists, options):
    source = spec_after_the_advice(cli, lists, *options)
    assert '"docs/place": tf.io.FixedLenSequenceFeature([3], tf.float32)' in source


def test_the_workbench_offers_no_spec_that_cannot_parse_ranking_lists(lists):
    assert starting_source(Job(Dataset([lists]))).startswith("# These records are not Examples")


def test_load_dataset_gives_the_items_of_ranking_lists(tf, lists):
    (context, items), _ = tfrbrowse.load_dataset(lists).as_numpy_iterator()
    assert context["query"] == b"tea"
    assert items["docs/place"].tolist() == [[0.5, 1.5, 2.5], [3.5, 4.5, 5.5]]
    ((_, items),) = tfrbrowse.load_dataset(lists, keys="docs/grade", where="query == 'car'")
    assert {key: value.numpy().tolist() for key, value in items.items()} == {"docs/grade": [2]}
