"""--rename, --put and --drop, against the same edits made with protobuf."""

import math
import pickle
from collections import Counter
from contextlib import suppress
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tfrbrowse
from tests import support
from tests.expressions import test_filters
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import RowError, TfrbrowseError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.records import protos
from tfrbrowse.records.record import Record

NAN = math.nan
ABSENT = object()
NO_INTS, NO_FLOATS = ("int64", []), ("float", [])


def dataset_of(folder, records):
    return Dataset([str(support.write(folder / "in.tfrecord", records))])


def run(stages, payloads):
    chunk, tally = Chunk(payloads), Counter()
    for stage in pickle.loads(pickle.dumps(stages)):
        chunk = stage(chunk, tally)
    return chunk.payloads, +tally


def edited(dataset, payloads, **options):
    return run(Job(dataset, Selection(**options)).steps, payloads)


def plain(payload):
    """Comparable, NaN included, and readable where it differs."""
    record = Record(payload)
    shown = {
        key: [(dtype, repr(list(values))) for dtype, values in record.features(key)]
        for key in record.keys()  # noqa: SIM118
    }
    return record.kind, shown


CONTEXT = {
    "label": [0, 1, 3, ABSENT],
    "x": [[0.5, 2.0], [NAN], NO_FLOATS, None],
    "ids": [[5, 0, 7], [1], NO_INTS, ABSENT],
    "name": ["Cat", " 12 ", "é", ABSENT],
    "mixed": ["7", 8, 9.75, ABSENT],
    "big": [2**62, -(2**63), 2**63 - 1, 0],
}
WALKS = [[[1, 2], [3, 4], [5, 6]], [[7, 8], None], [], ABSENT]


def record(row, **changes):
    context = {key: values[row] for key, values in CONTEXT.items()} | changes
    walk = context.pop("walk", WALKS[row])
    return support.sequence_example(
        {key: value for key, value in context.items() if value is not ABSENT},
        {} if walk is ABSENT else {"walk": walk},
    )


PAYLOADS = [record(row) for row in range(4)]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return dataset_of(tmp_path_factory.mktemp("edits"), PAYLOADS)


@pytest.mark.parametrize(
    ("put", "expected"),
    [
        ("label={0: 1, 1: 0}.get(label, label)", [1, 0, 3, ABSENT]),
        ("label={0: 9}.get(label)", [9, 1, 3, ABSENT]),
        ('y={0: "a", 1: "b", 3: "c"}[label]', ["a", "b", "c", ABSENT]),
        ('y={"Cat": 1}.get(name, -1)', [1, -1, -1, ABSENT]),
        ("y={0.5: 1, 2: 4}.get(x, 0)", [[1, 4], 0, NO_INTS, None]),
        ("label=float(label)", [0.0, 1.0, 3.0, ABSENT]),
        ("mixed=int(mixed)", [7, 8, 9, ABSENT]),
        ("mixed=str(mixed)", ["7", "8", "9.75", ABSENT]),
        ('mixed=int(mixed) if dtype(mixed) == "bytes" else mixed', [7, 8, 9.75, ABSENT]),
        ('mixed={"7": 1}.get(mixed, mixed)', [1, 8, 9.75, ABSENT]),
        (r'y=int(name) if matches(name, "\d") else -1', [-1, 12, -1, ABSENT]),
        ("y=2.0 if label == 3 else 1.0", [1.0, 1.0, 2.0, ABSENT]),
        ("y=label if has(label) and label > 0 else 7", [7, 1, 3, 7]),
        ("y=6 // label if label else None", [ABSENT, 6, 2, ABSENT]),
        ("label=None if label == 1 else label", [0, ABSENT, 3, ABSENT]),
        ("ids=ids[:2] if label == 0 else ids", [[5, 0], 1, NO_INTS, ABSENT]),
        ("x=0 if isnan(x) else x", [[0.5, 2.0], 0.0, NO_FLOATS, None]),
        ("x=clip(x, 0, 1)", [[0.5, 1.0], NAN, NO_FLOATS, None]),
        ("ids=clip(ids, 1.0, 6)", [[5, 1, 6], 1, NO_INTS, ABSENT]),
        ("x=fill(x, 0)", [[0.5, 2.0], 0.0, 0.0, 0.0]),
        ("ids=fill(ids, [8, 9])", [[5, 0, 7], 1, [8, 9], [8, 9]]),
        ("label=fill(label, 4.0)", [0, 1, 3, 4]),
        ('name=fill(name, "")', ["Cat", " 12 ", "é", ""]),
        ("ids=pad(ids, 2)", [[5, 0], [1, 0], [0, 0], ABSENT]),
        ("x=pad(x, 2, -1)", [[0.5, 2.0], [NAN, -1.0], [-1.0, -1.0], [-1.0, -1.0]]),
        ("y=ids[label:]", [[5, 0, 7], NO_INTS, NO_INTS, ABSENT]),
        ("y=ids[1]", [0, ABSENT, ABSENT, ABSENT]),
        ("y=ids[ids != 0]", [[5, 7], 1, NO_INTS, ABSENT]),
        ("y=ids != 0", [[1, 0, 1], 1, NO_INTS, ABSENT]),
        ("y=ids in [0, 1]", [[0, 1, 0], 1, NO_INTS, ABSENT]),
        ("y=7 in ids", [1, 0, 0, ABSENT]),
        ("y=sum(ids > 0)", [2, 1, 0, ABSENT]),
        ("y=concat(101, ids, 102)", [[101, 5, 0, 7, 102], [101, 1, 102], [101, 102], ABSENT]),
        ("y=ids * ids - label", [[25, 0, 49], 0, NO_INTS, ABSENT]),
        ("y=x * 2", [[1.0, 4.0], NAN, NO_FLOATS, None]),
        ("y=x + label", [[0.5, 2.0], NAN, NO_FLOATS, ABSENT]),
        ("y=max(ids, 2)", [[5, 2, 7], 2, NO_INTS, ABSENT]),
        ("y=round(label / 2)", [0, 0, 2, ABSENT]),
        ("y=big * 4 // 8", [2**61, -(2**62), 2**62 - 1, 0]),
        ('y=lower(strip(name)) + "!"', ["cat!", "12!", "é!", ABSENT]),
        ("ids=[]", [NO_INTS] * 4),
        ("`a=b`=[1, 2.5]", [[1.0, 2.5]] * 4),
        ("walk=walk * 2", [[[2, 4], [6, 8], [10, 12]], [[14, 16], None], [], ABSENT]),
        ("walk=walk - [1, 2]", None),
        ("walk=walk + label", [WALKS[0], [[8, 9], None], [], ABSENT]),
        ("walk=walk[:1]", [[[1, 2]], [[7, 8]], [], ABSENT]),
        ("walk=walk[1:] if label == 0 else walk", [WALKS[0][1:], *WALKS[1:]]),
        ("walk=fill(walk, 0)", [WALKS[0], [[7, 8], 0], [], [0]]),
        ("walk=pad(walk[:1], 2)", [[[1, 2], [0, 0]], [[7, 8], [0, 0]], [[0, 0]] * 2, ABSENT]),
        ("y=walk[0]", [[1, 2], [7, 8], ABSENT, ABSENT]),
        ("y=lens(walk)", [[2, 2, 2], [2, 0], NO_INTS, ABSENT]),
    ],
)
def test_put(dataset, put, expected):
    if expected is None:
        with pytest.raises(RowError, match="differ in length"):
            edited(dataset, PAYLOADS, put=put)
        return
    key = put.rpartition("`=")[0][1:] or put.partition("=")[0]
    wanted = [record(row, **{key: value}) for row, value in enumerate(expected)]
    payloads, tally = edited(dataset, PAYLOADS, put=put)
    assert [*map(plain, payloads)] == [*map(plain, wanted)]
    assert [edited(dataset, [one], put=put)[0][0] for one in PAYLOADS] == payloads
    changed = [plain(new) != plain(old) for new, old in zip(wanted, PAYLOADS, strict=True)]
    assert [new != old for new, old in zip(payloads, PAYLOADS, strict=True)] == changed
    assert sum(n for (_, what), n in tally.items() if what == "changed") == sum(changed)


def test_edits_come_in_order_and_are_counted(dataset):
    options = {"rename": {"label": "y"}, "put": ["t=y + 1", "y=t * 2"], "drop": "t,b*"}
    payloads, tally = edited(dataset, PAYLOADS, **options)
    wanted = [record(i, label=ABSENT, big=ABSENT, y=y) for i, y in enumerate([2, 4, 8, ABSENT])]
    assert [*map(plain, payloads)] == [*map(plain, wanted)]
    assert tally == {
        ("--rename label=y", "changed"): 3,
        ("--put 't=y + 1'", "changed"): 3,
        ("--put 't=y + 1'", "lacked the key y"): 1,
        ("--put 'y=t * 2'", "changed"): 3,
        ("--put 'y=t * 2'", "lacked the key t"): 1,
        ("--drop 't,b*'", "changed"): 4,
    }


def test_a_feature_list_can_give_way_to_a_context_key(dataset):
    [payload], _ = edited(dataset, PAYLOADS[:1], put="walk=max(walk)")
    assert (list(Record(payload).context["walk"].values), len(Record(payload).sequence)) == ([6], 0)


def test_what_is_no_example_stays_and_is_told(dataset):
    payloads, tally = edited(dataset, [b"\xff junk", PAYLOADS[0]], put="y=1", drop="name")
    assert payloads[0] == b"\xff junk"
    assert [n for (_, what), n in tally.items() if "could not be read" in what] == [1, 1]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--put", "y=lable + 1"], "--put y: there is no key 'lable'. Did you mean label?"),
        (["--put", "y=name * 2"], "needs a number, and has text"),
        (["--put", 'y={"Cat": 0}.get(name, name)'], "mixes an integer with text"),
        (["--put", 'y={"1": 0}[label]'], "looks for an integer among text"),
        (["--put", "y=str(label)", "--put", "z=y + 1"], "--put z: y + 1 needs a number"),
        (["--put", "y=1 if label"], "no `else`"),
        (["--put", "y=2 ** 63"], "does not fit in 64 bits"),
        (["--put", "y=2 ** 10 ** 9"], "grows past"),
        (["--put", "y=pad(ids, 10 ** 9)"], "pad needs a length"),
        (["--put", "y=clip(x, 1)"], "Write clip(key, low, high)"),
        (["--put", "y=tokenize(name)"], "--vocab"),
        (["--put", "label"], "Write KEY=EXPR"),
        (["--put", "label += 1"], "Write KEY=EXPR"),
        (["--put", "label == 1"], "Write KEY=EXPR"),
        (["--rename", "label=y", "--put", "z=label"], "--rename makes it y"),
        (["--rename", "lable=y"], "Did you mean label?"),
        (["--rename", "label"], "Write OLD=NEW"),
        (["--rename", "label=ids"], "would both be named ids"),
        (["--rename", "label=walk"], "would both be named walk"),
        (["--rename", "*=one"], "would both be named one"),
        (["--rename", "label=a", "--rename", "label=b"], "cannot be both"),
        (["--rename", "la*=*/*"], "has more *"),
        (["--rename", "label*=*"], "no name"),
        (["--drop", "label,image/*"], "--drop: there is no key 'image/*'"),
    ],
)
def test_bad_edits_are_refused_before_any_work(cli, dataset, tmp_path, options, cause):
    ran = cli("convert", dataset.paths[0], "-o", tmp_path / "out.tfrecord", *options)
    assert (ran.status, ran.err.count("\n"), [*tmp_path.iterdir()]) == (2, 1, [])
    assert cause in ran.err


@pytest.mark.parametrize(
    ("put", "cause"),
    [
        ("y=int(name)", 'record 0.*"Cat" is not an integer'),
        ("y=int(x)", "record 1.*nan is not an integer"),
        ("y=big + 1", "record 2.*9223372036854775808 does not fit in 64 bits"),
        ("y=-big", "record 1.*does not fit"),
        ("y=1 / (label - 1)", "record 1.*divides by zero"),
        ("y=x * 2e38", "record 0.*would become inf as a float32"),
        ("y=ids + x", "record 0.*differ in length"),
        ("y={0: 1, 1: 0}[label]", "record 2.*the mapping has no 3"),
        ("y=image_width(name)", "record 0.*not an image"),
    ],
)
def test_a_value_that_cannot_be_converted_names_its_record(dataset, tmp_path, put, cause):
    with pytest.raises(TfrbrowseError, match=cause) as raised:
        tfrbrowse.convert(dataset.paths[0], tmp_path / "out.tfrecord", put=put)
    assert (raised.value.exit_status, [*tmp_path.iterdir()]) == (1, [])


def test_keys_beyond_the_sample_are_edited_or_refused(cli, tmp_path, monkeypatch):
    records = [{"n": n} for n in range(6000)]
    records[4321] |= {"a/rare": 1.5}
    path = support.write(tmp_path / "a.tfrecord", records)
    monkeypatch.setattr("tfrbrowse.pipeline.stages.key_search.SEARCH_BYTES", 0)
    ran = cli("cat", path, "-r", "4321", "--rename", "a/*=b/*", "--put", "n=b/rare * 2")
    assert support.lines(ran.out) == [{"b/rare": [1.5], "n": [3.0]}]
    assert cli("cat", path, "--drop", "rarer").status == 2
    clash = cli("cat", path, "--rename", "a/rare=n")
    assert clash.status == 1 and "record 4,321" in clash.err.replace("4321", "4,321")


NAMES = st.sampled_from(["a", "b", "c", "p/a", "p/b", "q/a"])
FEATURES = support.features
anything = st.builds(
    support.sequence_example,
    st.dictionaries(NAMES, FEATURES, max_size=3),
    st.dictionaries(NAMES, st.lists(FEATURES, max_size=2), max_size=2),
) | st.dictionaries(NAMES, FEATURES, max_size=3).map(support.example)


def sections(message):
    return message.context.feature, message.feature_lists.feature_list


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    names = ["a", "b", "c", "p/a", "p/b", "q/a"]
    return dataset_of(tmp_path_factory.mktemp("apart"), [{name: 1} for name in names])


@settings(max_examples=120)
@given(st.lists(anything, max_size=6), st.dictionaries(NAMES, NAMES, max_size=3), st.booleans())
def test_renaming_and_dropping_agree_with_protobuf(apart, payloads, rules, drops):
    def new_name(name):
        return rules.get(name, name.replace("p/", "r/"))

    def reference(payload):
        message, old = (protos.SequenceExample.FromString(payload) for _ in range(2))
        for entries, before in zip(sections(message), sections(old), strict=True):
            for name in before:
                del entries[name]
            for name in before:
                if not (drops and new_name(name).startswith("r/")):
                    entries[new_name(name)].CopyFrom(before[name])
        return message.SerializeToString(deterministic=True)

    def names(payload):
        return {key.name for key in Record(payload).keys()}  # noqa: SIM118

    drops = drops and not {"p/a", "p/b"} <= {*rules}
    options = {"rename": rules | {"p/*": "r/*"}, "drop": "r/*" if drops else None}
    clashes = [one for one in payloads if len({*map(new_name, names(one))}) < len(names(one))]
    for one in clashes:
        with pytest.raises(RowError, match="would both be named"):
            edited(apart, [one], **options)
    payloads = [one for one in payloads if one not in clashes]
    for old, new in zip(payloads, edited(apart, payloads, **options)[0], strict=True):
        assert plain(new) == plain(reference(old))
        assert new == old or plain(new) != plain(old)


# Each expression is drawn with a function of one value, and of the record's label.
def _grown(parts):
    def pair(form, function):
        return st.builds(
            lambda a, b: (form.format(a[0], b[0]), lambda *at: function(a[1](*at), b[1](*at))),
            parts,
            parts,
        )

    return st.one_of(
        pair("({} + {})", lambda a, b: a + b),
        pair("({} * {})", lambda a, b: a * b),
        pair("({} // (abs({}) + 1))", lambda a, b: a // (abs(b) + 1)),
        pair("({} % (abs({}) + 1))", lambda a, b: a % (abs(b) + 1)),
        pair("clip({}, -5, {})", lambda a, b: min(max(a, -5), b)),
        pair("({0} ** 2 - {1})", lambda a, b: a**2 - b),
        pair("int({} >= {})", lambda a, b: int(a >= b)),
    )


leaves = st.sampled_from([("v", lambda v, n: v), ("n", lambda v, n: n), ("3", lambda v, n: 3)])
INTEGERS = st.integers(-3, 3) | st.sampled_from([2**31, 2**62 + 1, -(2**63), 2**53 + 1])
CELLS = st.none() | st.tuples(st.just("int64"), st.lists(INTEGERS, max_size=3))


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    rows = support.example({"v": [1, 2], "n": 1}), support.sequence_example({"n": 1}, {"v": [1]})
    return [dataset_of(tmp_path_factory.mktemp("shapes"), [row]) for row in rows]


@settings(max_examples=200)
@given(
    st.recursive(leaves, _grown, max_leaves=4),
    st.lists(st.tuples(st.lists(CELLS, max_size=3), INTEGERS, st.booleans()), max_size=5),
    st.booleans(),
    st.booleans(),
)
def test_putting_agrees_with_protobuf(shapes, drawn, rows, has_steps, as_floats):
    source, function = drawn
    put = f"v=v - v + {source}" if not as_floats else f"v=(v - v + {source}) % 1000 / 7"
    payloads, expected = [], []
    for cells, n, has_key in rows:
        context, sequence = {"n": n, "other": "kept"}, {}
        if has_key:
            (sequence if has_steps else context)["v"] = cells if has_steps else [*cells, None][0]
        payloads.append(support.sequence_example(context, sequence))
        message = protos.SequenceExample.FromString(payloads[-1])
        features = [] if has_steps or not has_key else [message.context.feature["v"]]
        features += message.feature_lists.feature_list["v"].feature if sequence else []
        try:
            for feature in (one for one in features if one.HasField("int64_list")):
                values = [function(value, n) for value in feature.int64_list.value]
                feature.Clear()
                typed = (
                    ("float", [v % 1000 / 7 for v in values]) if as_floats else ("int64", values)
                )
                support.fill(feature, typed)
        except ValueError:
            with pytest.raises(RowError, match="64 bits"):
                edited(shapes[has_steps], [payloads.pop()], put=put)
        else:
            expected.append(message.SerializeToString())
    results = edited(shapes[has_steps], payloads, put=put)[0]
    for old, new, wanted in zip(payloads, results, expected, strict=True):
        assert plain(new) == plain(wanted)
        assert new == old or plain(new) != plain(old)


SHAPES = [*test_filters.SHAPES, "({} if {} else {})", "({0} if {1} else {0})", "{}[{} > 1]"]
SHAPES += [
    f"{f}({{}}, {{}})"
    for f in ["fill", "pad", "concat", "round", "min", "jpeg", "repeat", "wav", "substring"]
]
SHAPES += [f"{f}({{}})" for f in ["int", "float", "str", "floor", "log", "upper", "rgb", "text"]]
SHAPES += [f"{f}({{}})" for f in ["flatten", "cumsum", "from_first", "argmax", "float32", "words"]]
SHAPES += ["{}[::-1]", "{}[:, 0]", "{}[{}, 1]", "max({}, axis=-1)"]
SHAPES += ["clip({}, {}, {})", "{{1: 2}}.get({}, {})", "{{{}: {}}}[{}]", "resize({}, {}, {})"]
ATOMS = [*CONTEXT, *CONTEXT, "walk", "walk", "0", "-1", "2", "2.5", "1e999", '"a"', "None", "[]"]
soup = st.recursive(
    st.sampled_from([*ATOMS, "9" * 30]),
    lambda parts: st.builds(str.format, st.sampled_from(SHAPES), parts, parts, parts),
    max_leaves=7,
)


@settings(max_examples=400)
@given(soup, st.sampled_from(["x", "walk", "new"]))
def test_any_expression_gives_one_result_however_chunks_are_cut(dataset, text, key):
    with suppress(UsageError, RowError):
        stages = Job(dataset, Selection(put={key: text})).steps
        together = run(stages, PAYLOADS)[0]
        try:
            alone = [run(stages, [payload])[0][0] for payload in PAYLOADS]
        except RowError as error:
            pytest.fail(str(error))
        assert [*map(plain, together)] == [*map(plain, alone)]


@pytest.fixture
def labelled(tmp_path):
    (tmp_path / "names").write_text("cat\ndog\neel\n")
    path = support.write(tmp_path / "a.tfrecord", [{"y": number % 3} for number in range(7)])
    return partial(tfrbrowse.open, path, view_as=f"y=classes:{tmp_path / 'names'}")


def test_a_label_can_be_compared_with_the_name_of_its_class(labelled):
    assert len(labelled(where='y == "cat"')) == 3
    assert len(labelled(where='y not in ["cat", 1]')) == 2
    with pytest.raises(UsageError, match='no class "dogs". Did you mean "dog"'):
        len(labelled(where='y != "dogs"'))


@pytest.mark.parametrize(
    ("put", "classes"),
    [
        ("y=y + 1", ("", "cat", "dog", "eel")),
        ("y={0: 1, 1: 0}.get(y, y)", ("dog", "cat", "eel")),
        ("y=min(y, 1)", ("cat", "dog+eel")),
        ("y=y / 2", ()),
    ],
)
def test_class_names_follow_their_numbers(labelled, put, classes):
    assert labelled(put=put)._job.description["y"].classes == classes


def test_two_renames_in_one_option_make_no_odd_key(cli, tmp_path):
    path = support.write(tmp_path / "a.tfrecord", [{"a": 1, "b": 2}])
    ran = cli("cat", path, "--rename", "a=x,b=y")
    assert ran.status == 2 and "its own --rename" in ran.err


def test_the_file_of_map_is_an_input(cli, tmp_path):
    path, code = support.write(tmp_path / "a.tfrecord", [{"a": 1}]), tmp_path / "mine.py"
    code.write_text("same = dict")
    ran = cli("convert", path, "--map", f"{code}:same", "--to", "jsonl", "-o", code, "--force")
    assert (ran.status, code.read_text()) == (2, "same = dict")
