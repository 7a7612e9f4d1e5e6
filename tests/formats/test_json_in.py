import json
from unittest import mock

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather

import tfrbrowse
from tests.support import lines


@pytest.fixture
def read_json(read):
    def run(records, *options):
        text = "\n".join(one if isinstance(one, str) else json.dumps(one) for one in records)
        return read(text, *options, name="in.jsonl")

    return run


def test_ordinary_lines(read_json):
    ran = read_json(
        [
            {"n": 1, "ok": True, "m": {"x": 1, "y": {"z": "é"}}, "tags": []},
            "",
            {"n": 2.5, "tags": ["a"], "m": {"x": None}, "v": float("nan")},
        ]
    )
    assert ran.out == (
        '{"m/x":[1],"m/y/z":["é"],"n":[1.0],"ok":[1],"tags":[]}\n'
        '{"m/x":null,"n":[2.5],"tags":["a"],"v":["NaN"]}\n'
    )


def test_lists_of_lists_make_sequence_examples(read_json, small_parts):
    records = [{"id": 1, "xy": []}] * 9 + [{"id": 2, "xy": [[1, 2], [3.5]]}]
    assert read_json(records).records[8:] == [
        {"context": {"id": [1]}, "sequence": {"xy": []}},
        {"context": {"id": [2]}, "sequence": {"xy": [[1.0, 2.0], [3.5]]}},
    ]


def test_a_list_of_objects_gives_a_list_under_each_key(read_json):
    ran = read_json([{"box": [{"x": 1, "c": "a"}, {"x": 2, "c": "b"}]}])
    assert ran.records == [{"box/c": ["a", "b"], "box/x": [1, 2]}]


CHATS = [
    {"messages": [{"role": "user", "content": "hi"}, {"role": "bot", "content": "hello"}]},
    {
        "messages": [
            {"role": "bot", "content": None, "tool_calls": [{"id": "c", "f": {"name": "add"}}]},
            {"role": "tool", "content": "4", "tool_call_id": "c"},
        ]
    },
    {"messages": []},
]


@pytest.mark.parametrize("origin", ["jsonl", "parquet", "arrow", "dicts", "table"])
def test_a_chat_with_optional_fields_is_a_group(cli, tmp_path, small_parts, origin):
    path = tmp_path / f"chats.{'jsonl' if origin in ('dicts', 'table') else origin}"
    table = pa.Table.from_pylist(CHATS)
    if origin == "jsonl":
        path.write_text("\n".join(map(json.dumps, CHATS)))
    elif origin == "parquet":
        pq.write_table(table, path, row_group_size=1)
    elif origin == "arrow":
        feather.write_feather(table, path, chunksize=1)
    else:
        tfrbrowse.write(CHATS if origin == "dicts" else table, path)
    plain, with_tool, empty = lines(cli("cat", path).out)
    assert plain["sequence"] == {"messages/content": [["hi"], ["hello"]]}
    assert with_tool["context"] == {"messages/role": ["bot", "tool"]}
    assert with_tool["sequence"] == {
        "messages/content": [None, ["4"]],
        "messages/tool_call_id": [None, ["c"]],
        "messages/tool_calls/f/name": [["add"], None],
        "messages/tool_calls/id": [["c"], None],
    }
    assert empty["context"] == {"messages/role": []}
    if origin not in ("dicts", "table"):
        messages = lines(cli("cat", path, "--each", "messages", "-k", "*role,*content").out)
        assert [item["messages/content"] for item in messages] == [["hi"], ["hello"], None, ["4"]]


@pytest.mark.parametrize("bad", ['{"a": [[1], [null]]}', '{"a": [[1, "x"]]}', '{"a": [[1], 2'])
def test_a_skipped_line_has_no_say_in_the_other_records(read_json, bad):
    ran = read_json([{"a": [1]}, bad, {"a": [2]}], "--skip-damaged")
    assert ran.records == [{"a": [1]}, {"a": [2]}]


def test_nan_is_a_float_unless_the_key_has_other_strings(read_json, cli, tmp_path):
    read_json([{"f": ["NaN"], "s": ["NaN"]}, {"s": ["x"]}])
    context = json.loads(cli("schema", tmp_path / "in.jsonl", "--json").out)["context"]
    assert (context["f"]["dtype"], context["s"]["dtype"]) == ("float", "bytes")


@pytest.mark.parametrize("huge", [2**63, -(2**63) - 1, 2**100 + 1])
def test_integers_beyond_int64_stay_text(read_json, huge):
    assert read_json([{"a": 1}, {"a": huge}]).records == [{"a": ["1"]}, {"a": [str(huge)]}]


def test_annotations_that_are_read_as_json_are_pointed_out(read_json):
    coco = {name: [{"id": 1}] for name in ("images", "annotations", "categories")}
    assert "--from coco" in read_json([coco]).err


def test_mixed_keys_are_told(read_json):
    ran = read_json([{"a": 1}, {"a": "x"}])
    assert [record["a"] for record in ran.records] == [[1], ["x"]]
    assert "'a' is bytes in some lines and int64 in others" in ran.err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"a": 1,}', "not JSON at character"),
        ("[1, 2]", "one object on each line"),
        ('{"a": [1, "x"]}', "both numbers and text"),
        ('{"a": [1, null]}', "a null, a list or an object"),
        ('{"b": [[[1]]]}', "a null, a list or an object"),
        ('{"c/d": 1, "c": {"d": 2}}', "both have the key 'c/d'"),
        ('{"a": 1, "a": 2}', 'the key "a" is given twice'),
        ('{"f": {"g": "\\u003a", "h": 1, "h": 2}}', 'the key "h" is given twice'),
        ('{"e": {"b64": "!"}}', "'e' is bytes, but"),
        ('{"e": "\\ud800"}', "surrogate"),
        ('{"a":' * 100_000 + "1" + "}" * 100_000, "too deep"),
    ],
    ids=lambda text: text[:20],
)
def test_a_line_that_cannot_be_a_record_is_named_and_can_be_skipped(read_json, line, cause):
    records = [{"a": 1}, line, {"a": 2}]
    ran = read_json(records)
    assert ran.status == 1 and "line 2: " in ran.err and cause in ran.err
    assert len(read_json(records, "--skip-damaged").records) == 2


def test_a_key_that_is_repeated_with_its_value_loses_nothing(read_json):
    assert read_json(['{"a": 1, "b": "x:y", "a": 1}']).records == [{"a": [1], "b": ["x:y"]}]


def test_types_overrule(read_json):
    ran = read_json([{"a": "12", "b": 1, "m": {"x": [1]}}], "--types", "a=int,b=float,m=bytes")
    assert ran.out == '{"a":[12],"b":[1.0],"m":["{\\"x\\": [1]}"]}\n'


def test_the_float_that_a_double_would_round_the_wrong_way(read_json):
    assert read_json(['{"a":[7.038531e-26]}']).out == '{"a":[7.038531e-26]}\n'


numbers = st.integers(-(2**63), 2**63) | st.floats() | st.sampled_from([1, 1.0, 0.5, -0.0])
strings = st.text(max_size=3) | st.sampled_from(["NaN", "2024-01-02", "x"])
kinds = st.sampled_from([st.integers(-9, 9), numbers, strings])
columns = kinds.flatmap(lambda kind: st.sampled_from([kind, st.lists(kind, max_size=2)]))


@given(st.tuples(columns, columns).flatmap(lambda c: st.lists(st.tuples(*c), max_size=3)))
def test_arrow_and_python_read_flat_lines_alike(read_json, rows):
    records = [{"a": a, "b": b} for a, b in rows]
    with mock.patch("tfrbrowse.formats.jsonl.reader.flat_table", return_value=None):
        expected = read_json(records)
    assert read_json(records) == expected


texts = st.text('a]},"\\\n é', max_size=90)
items = st.lists(st.fixed_dictionaries({"t": texts, "n": st.lists(st.integers(0, 99))}), max_size=6)


@given(items, st.sampled_from([None, 0, 2]))
def test_an_array_reads_as_its_items_do(read, read_json, small_parts, records, indent):
    ran = read(json.dumps(records, indent=indent, ensure_ascii=False), name="in.json")
    assert (ran.status, ran.out) == (0, read_json(records).out)


@pytest.mark.parametrize(
    ("text", "count", "words"),
    [
        ('[\n{"a": 1},\n\n 5,\n{"a": 2}]', 2, "record 1, line 4: not a JSON object"),
        ('[{"a": 1}, 5, {"a": 2}]', 2, "record 1, line 1: not a JSON object"),
        ('[{"a": 1},\n{"a":\n x}, {"a": 2}]', 1, "line 3: not JSON"),
        ('[{"a": 1},\n{"a": 2', 1, "line 2: not JSON"),
        ('[{"a": 1},\n', 1, "ends inside its array"),
        ('[{"a": 1}\n{"a": 2}]', 1, "line 2: a comma is missing"),
        ('[{"a": 1}]\n[{"a": 2}]', 1, "line 2: text follows the array"),
        ('[{"a": 1}, ' + "[" * 100_000, 1, "too deep"),
        ('// made by hand\n{"a": 1}', 1, "line 1: a comment"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_in_an_array_has_its_line(read, text, count, words):
    assert read(text, name="in.json").status == 1
    ran = read(text, "--skip-damaged", name="in.json")
    assert len(ran.records) == count and words in ran.err


def test_keys_that_few_lines_have_stay_with_their_lines(read_json):
    records = [{"id": [n], f"k{n}": [n], "o": {f"m{n % 150}": ["x"]}} for n in range(300)]
    expected = [{"id": [n], f"k{n}": [n], f"o/m{n % 150}": ["x"]} for n in range(300)]
    assert read_json(records).records == expected
