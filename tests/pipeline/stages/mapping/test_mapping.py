import os
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests.support import example, lines, sequence_example, write
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import RowError, TfrbrowseError, UsageError
from tfrbrowse.pipeline.stages.mapping.building import Builder
from tfrbrowse.pipeline.stages.mapping.calling import call_on_each
from tfrbrowse.pipeline.stages.mapping.function import FileFunction, GivenFunction

CLEAN = """\
import os
from helpers.words import shout

def clean(record):
    number = int(record["id"][0])
    if number % 10 == 3:
        return None
    if number % 10 == 4:
        return [{"id": number, "text": word} for word in record["text"][0].split()]
    return {**record, "text": shout(record["text"][0].decode())}

def fails(record):
    print("noise")
    return {"share": ratio(record)}

def ratio(record):
    return 1 / (int(record["id"][0]) - 250)

def dies(record):
    if record["id"][0] == 250:
        os._exit(0)
    return record
"""


@pytest.fixture
def data(tmp_path):
    return write(tmp_path / "a.tfrecord", [{"id": n, "text": f"text {n}"} for n in range(400)])


@pytest.fixture
def script(tmp_path):
    folder = tmp_path / "code"
    (folder / "helpers").mkdir(parents=True)
    (folder / "helpers" / "words.py").write_text("def shout(text):\n    return text.upper()\n")
    (folder / "select.py").write_text(CLEAN)
    return folder / "select.py"


def cleaned(change=str.upper):
    for number in range(400):
        texts = {3: [], 4: ["text", str(number)]}.get(number % 10, [change(f"text {number}")])
        yield from ({"id": [number], "text": [text]} for text in texts)


@pytest.mark.parametrize("jobs", [1, 2])
def test_records_are_changed_dropped_and_multiplied_in_order(cli, data, script, jobs):
    ran = cli("cat", data, "--map", f"{script}:clean", "-j", jobs)
    assert lines(ran.out) == list(cleaned())


def test_a_cluster_runs_the_file_and_its_neighbours_as_they_are_now(cli, data, script, cluster):
    arguments = "cat", data, "--map", f"{script}:clean", "--scheduler", cluster.address
    assert lines(cli(*arguments).out) == list(cleaned())
    (script.parent / "helpers" / "words.py").write_text("def shout(text):\n    return text[::-1]\n")
    assert lines(cli(*arguments).out) == list(cleaned(lambda text: text[::-1]))


def test_a_worker_without_the_files_gets_their_source(tmp_path):
    neighbour = ("far_away", "far_away.py", b"FACTOR = 3")
    source = b"from far_away import FACTOR\nscale = lambda record: FACTOR"
    function = FileFunction("f.py:scale", tmp_path / "gone" / "f.py", "scale", source, (neighbour,))
    assert function.load()({}) == 3


def test_an_exception_gives_the_record_and_the_line(cli, tmp_path, data, script):
    ran = cli("convert", data, "--map", f"{script}:fails", "-o", tmp_path / "out.tfrecord")
    assert ran.status == 1 and ran.err.count("\n") == 1
    assert "record 250" in ran.err and "ZeroDivisionError" in ran.err
    assert 'select.py:17: return 1 / (int(record["id"][0]) - 250)' in ran.err
    assert not (tmp_path / "out.tfrecord").exists()


def test_prints_stay_out_of_the_records_and_a_filter_comes_first(cli, data, script):
    ran = cli("cat", data, "--map", f"{script}:fails", "-w", "id == 251", "-j", 1)
    assert lines(ran.out) == [{"share": [1.0]}] and "noise" in ran.err


@pytest.mark.parametrize("records", [None, "250"])
def test_a_worker_that_dies_is_an_error(tmp_path, script, records):
    path = write(
        tmp_path / "a.tfrecord", [{"id": 250}] * 300 if records else [{"id": n} for n in range(400)]
    )
    with pytest.raises(TfrbrowseError, match="died"):
        tfrbrowse.convert(path, tmp_path / "out.tfrecord", map=f"{script}:dies")
    assert not (tmp_path / "out.tfrecord").exists()


def test_a_lambda_runs_in_other_processes_and_later_steps_see_its_keys(data):
    offset = 1000
    records = tfrbrowse.open(
        data,
        map=lambda r: {"big": r["id"] + offset, "process": os.getpid(), "extra": 0},
        drop="extra",
        sort="big",
        descending=True,
    )
    table = records.to_arrow()
    assert table.column_names == ["big", "process"]
    assert table["big"].to_pylist() == list(range(1399, 999, -1))
    assert os.getpid() not in table["process"].to_pylist()
    assert list(records.schema()["context"]) == ["big", "process"]


values = st.one_of(
    st.none(),
    st.tuples(st.just("int64"), st.lists(st.integers(-(2**63), 2**63 - 1), max_size=3)),
)
floats = st.tuples(st.just("float"), st.lists(st.floats(width=32, allow_nan=False), max_size=3))
texts = st.tuples(st.just("bytes"), st.lists(st.binary(max_size=3), max_size=3))
contexts = st.fixed_dictionaries({}, optional={"i": values, "f": floats, "b": texts})
steps = st.fixed_dictionaries({"s": st.lists(values, max_size=3)})


@given(st.lists(contexts.map(example) | st.builds(sequence_example, contexts, steps), max_size=6))
def test_a_record_that_is_returned_as_it_came_is_unchanged(payloads):
    objects, _ = call_on_each(GivenFunction(lambda record: record), payloads)
    made = Chunk(Builder().batch(objects))
    assert made.identities().tolist() == Chunk(payloads).identities().tolist()


@pytest.mark.parametrize("output", ["o.parquet", "o@2"])
def test_the_function_gets_each_record_once(tmp_path, data, output):
    seen = set()

    def first_of_each(record):
        if (number := int(record["id"][0]) // 2) not in seen:
            seen.add(number)
            return record
        return None

    assert tfrbrowse.convert(data, tmp_path / output, map=first_of_each, jobs=1) == 200
    assert tfrbrowse.count(tmp_path / output) == 200


def test_integers_among_floats_become_floats_in_every_chunk(data):
    found = tfrbrowse.open(data, map=lambda r: {"x": max(0, r["id"][0] - 300.5)})
    assert {record["x"].dtype for record in found} == {np.dtype(np.float32)}


def test_a_generator_may_give_one_dict_many_times(data):
    def counted(record):
        for _ in range(2):
            record["id"] += 1
            yield record

    found = tfrbrowse.open(data, map=counted, jobs=1, limit=2)
    assert [record["id"].tolist() for record in found] == [[1], [2]]


@pytest.mark.parametrize(
    "result, said",
    [
        ({"x": 0.5}, "'x' is float here and int64 elsewhere"),
        ({"x": "a"}, "'x' is bytes here and int64 before"),
        ({"x": 1, "time": 1_700_000_000.25}, "np.float32 to round"),
        ({"x": object()}, "'x' holds object"),
        (True, "it gave bool"),
    ],
)
def test_an_unfit_result_names_its_record(result, said):
    payloads = [example({"id": number}) for number in range(400)]

    def function(record):
        return result if record["id"][0] == 201 else {"x": 1}

    builder = Builder.after([{"x": 1}])
    with pytest.raises(RowError) as caught:
        builder.batch(call_on_each(GivenFunction(function), payloads).objects)
    assert caught.value.row == 201 and said in caught.value.cause


@pytest.mark.parametrize(
    "source, name, said",
    [
        ("def clean(r): return r", "claen", "Did you mean clean?"),
        ("x = 1\ndef clean(r:", "clean", "SyntaxError: '(' was never closed, at f.py:2"),
        ("import no_such_module", "clean", "f.py:1: import no_such_module"),
        ("", "", "FILE.py:FUNCTION"),
    ],
)
def test_a_mistake_in_the_file_gets_one_line(tmp_path, source, name, said):
    (tmp_path / "f.py").write_text(source)
    with pytest.raises(UsageError) as caught:
        FileFunction.parse(f"{tmp_path / 'f.py'}:{name}").load()
    assert said in str(caught.value) and "\n" not in str(caught.value)


def test_a_function_that_cannot_travel_says_what_to_do(data):
    lock = threading.Lock()

    def function(record):
        with lock:
            return record

    with pytest.raises(UsageError, match="jobs=1"):
        tfrbrowse.count(data, map=function)
    assert tfrbrowse.count(data, map=function, jobs=1) == 400
