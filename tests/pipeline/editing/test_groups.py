"""--each and --keep, against the same loops over plain lists."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import tfrbrowse
from tests import support
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection

pytestmark = pytest.mark.filterwarnings("ignore:.*recounted to match")


def plain(value):
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, list):
        return [plain(part) for part in value]
    return value.tolist() if isinstance(value, np.ndarray) else value


def read(path, **options):
    return [plain(record) for record in tfrbrowse.open(path, **options)]


def episode(number, speeds):
    count = len(speeds)
    return {
        "episode_id": number,
        "num_steps": count,
        "steps/action": ("float", [value for speed in speeds for value in (speed, 0.5)]),
        "steps/frame": ("bytes", [b"frame %d" % step for step in range(count)]),
        "steps/is_first": ("int64", [int(step == 0) for step in range(count)]),
        "steps/is_last": ("int64", [int(step == count - 1) for step in range(count)]),
    }


@pytest.fixture
def episodes(tmp_path):
    speeds = [[0, 0, 1, 0, 2, 0], [3, 0], [0, 0, 0], [0, 4, 5, 6]]
    return support.write(tmp_path / "a.tfrecord", [episode(*pair) for pair in enumerate(speeds)])


def test_idle_steps_are_trimmed_and_the_flags_and_counts_stay_true(episodes):
    moves = "abs(action[0]) > 0"
    with pytest.warns(match="1 record had no items left"):
        kept = read(episodes, keep=f"steps: from_first({moves}) and to_last({moves})")
    assert [record["steps/action"][::2] for record in kept] == [[1, 0, 2], [3], [], [4, 5, 6]]
    assert [record["num_steps"] for record in kept] == [[3], [1], [0], [3]]
    assert [record["steps/is_first"] for record in kept] == [[1, 0, 0], [1], [], [1, 0, 0]]
    assert [record["steps/is_last"] for record in kept] == [[0, 0, 1], [1], [], [0, 0, 1]]
    assert kept[0]["steps/frame"] == [b"frame 2", b"frame 3", b"frame 4"]


@pytest.mark.parametrize(
    ("condition", "frames"),
    [
        ("item_number % 2 == 0", [0, 2, 4]),
        ("item_number >= item_count - 2", [4, 5]),
        ("steps/action[:, 0] > 0 or episode_id > 0", [2, 4]),
        ("max(action) > 0.5", [2, 4]),
        ("cumsum(action[0]) < 3", [0, 1, 2, 3]),
    ],
)
def test_what_a_condition_can_see(episodes, condition, frames):
    [kept] = read(episodes, records="0", keep={"steps": condition})
    assert kept["steps/frame"] == [b"frame %d" % frame for frame in frames]


def test_each_step_is_a_record_that_says_where_it_came_from(episodes):
    frame = tfrbrowse.open(episodes, each="steps", where="steps/action[0] > 2").to_pandas()
    assert frame["record_number"].tolist() == frame["episode_id"].tolist() == [1, 3, 3, 3]
    assert frame["item_number"].tolist() == [0, 1, 2, 3]
    assert frame["steps/action"][3].tolist() == [6, 0.5]


def test_record_numbers_count_through_all_the_files(episodes):
    steps = read([episodes, episodes], each="steps", where="item_number == 0", jobs=2)
    assert [step["record_number"] for step in steps] == [[number] for number in range(8)]


def test_a_limit_counts_items(cli, episodes):
    ran = cli("cat", episodes, "--each", "steps", "-n", 2, "-k", "item_number")
    assert support.lines(ran.out) == [{"item_number": [0]}, {"item_number": [1]}]
    assert "-" not in ran.err.partition(" in, ")[0]


@pytest.mark.parametrize("options", [{"each": "steps"}, {"keep": "steps: item_number > 0"}])
def test_unequal_lengths_name_the_record_and_the_keys(tmp_path, options):
    records = [episode(number, [1] * (2 + number % 3)) for number in range(12)]
    records[7]["steps/frame"] = [b"only"]
    path = support.write(tmp_path / "a.tfrecord", records)
    with pytest.raises(DataError, match=r"record 7.*steps/frame has 1, steps/action has 3"):
        tfrbrowse.convert(path, tmp_path / "out.tfrecord", **options)
    assert not (tmp_path / "out.tfrecord").exists()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"each": "step"}, "Did you mean steps"),
        ({"keep": "action[0] > 0"}, "Write GROUP: EXPR"),
        ({"keep": "steps: action > 0"}, "holds several values"),
        ({"keep": "steps: acton[0] > 0"}, "Did you mean action"),
        ({"each": "steps", "keep": "steps: is_first"}, "--where"),
    ],
)
def test_what_cannot_be_meant_is_refused(episodes, options, cause):
    with pytest.raises(UsageError, match=cause):
        read(episodes, **options)


def test_an_item_that_cannot_be_tested_is_not_lost_in_silence(tmp_path):
    one = np.float32([1, 1]).tobytes()
    records = [{"steps/x": [one, one]}, {"steps/x": [one, one, b"cut"]}]
    path, view = support.write(tmp_path / "a.tfrecord", records), "steps/x=raw:float32[2]"
    with pytest.raises(DataError, match=r"record 1.*3 bytes are not float32\[2\].*item 2"):
        read(path, view_as=view, keep="steps: x[0] > 0")
    with pytest.warns(match="1 record had a value that cannot be converted"):
        assert len(read(path, view_as=view, each="steps", where="steps/x[0] > 0")) == 4


def test_a_dropped_class_takes_its_boxes_and_masks_along(tmp_path, monkeypatch):
    def objects(labels):
        sides = {"xmin": 0.125, "ymin": 0.25, "xmax": 0.5, "ymax": 0.75}
        return {
            "image/encoded": b"a picture",
            "image/object/count": len(labels),
            "image/object/class/label": ("int64", labels),
            "image/object/mask": ("bytes", [b"mask of %d" % label for label in labels]),
            "image/object/is_crowd": ("int64", []),
            **{
                f"image/object/bbox/{side}": ("float", [place + label / 64 for label in labels])
                for side, place in sides.items()
            },
        }

    labels = [[1, 2, 3], [2], [], [3, 1], [2, 2, 1, 3]]
    path = support.write(tmp_path / "a.tfrecord", map(objects, labels))
    without = [objects([label for label in some if label != 2]) for some in labels]
    monkeypatch.setattr(Image.Image, "load", lambda _: pytest.fail("a picture was decoded"))
    with pytest.warns(match="no items left"):
        kept = read(path, keep="image/object: class/label != 2")
    assert kept == read(support.write(tmp_path / "expected.tfrecord", without))


@pytest.mark.parametrize("turns", [[3, 3, 3], [3, 5, 4]])
def test_the_messages_of_a_chat_are_a_group(tmp_path, turns):
    roles = ["system", "user", "assistant", "user", "assistant"]
    chats = [[{"role": role, "content": role[0]} for role in roles[:count]] for count in turns]
    chats[1][2] = {"role": "assistant", "tool_calls": [{"name": "search"}]}
    path = tmp_path / "chats.jsonl"
    path.write_text("".join(json.dumps({"messages": chat}) + "\n" for chat in chats))
    kept = tmp_path / "kept.tfrecord"
    tfrbrowse.convert(path, kept, keep='messages: role != "system"')
    for source, options in (kept, {}), (path, {"where": "item_number > 0"}):
        table = tfrbrowse.open(source, each="messages", **options).to_arrow()
        messages = [message for chat in chats for message in chat[1:]]
        assert table["messages/role"].to_pylist() == [message["role"] for message in messages]
        assert table["messages/content"].to_pylist() == [m.get("content") for m in messages]


def test_what_points_at_items_follows_them(tmp_path):
    def graph(size):
        return {
            "nodes/atom.mass": [float(node) for node in range(size)],
            "nodes/atom.#size": size,
            "edges/bond.#source": [size - 1, 1],
        }

    path = support.write(tmp_path / "a.tfrecord", map(graph, [3, 4, 5, 6]))
    [first, *_] = read(path, keep="nodes/atom: item_number > 0")
    assert first == {
        "nodes/atom.mass": [1, 2],
        "nodes/atom.#size": [2],
        "edges/bond.#source": [1, 0],
    }
    with pytest.raises(DataError, match="points to item 1, which would go"):
        read(path, keep="nodes/atom: item_number != 1")


items = st.tuples(st.integers(0, 3), st.lists(st.integers(0, 9), min_size=2, max_size=2))


@settings(max_examples=25)
@given(st.lists(st.lists(items, max_size=4), min_size=1, max_size=5), st.booleans())
@pytest.mark.filterwarnings("ignore")
def test_both_agree_with_a_loop(tmp_path, lists, as_feature_lists):
    def stored(number, items):
        if as_feature_lists:
            steps = {"g/score": [item[0] for item in items], "g/pair": [item[1] for item in items]}
            return support.sequence_example({"id": number}, steps)
        pairs = [value for _, pair in items for value in pair]
        scores = [score for score, _ in items]
        return {"id": number, "g/score": ("int64", scores), "g/pair": ("int64", pairs)}

    def written(name, lists):
        return support.write(tmp_path / name, [stored(*pair) for pair in enumerate(lists)])

    lists = [[(1, [2, 3])], *lists]
    path, view = written("in.tfrecord", lists), ["g/*=group:g", "g/pair=array[2]"]
    kept = [[item for item in items if item[0] < item[1][1]] for items in lists]
    assert read(path, view_as=view, keep="g: score < pair[1]") == read(written("kept", kept))
    assert read(path, view_as=view, each="g") == [
        {"id": [n], "record_number": [n], "item_number": [i], "g/score": [score], "g/pair": pair}
        for n, items in enumerate(lists)
        for i, (score, pair) in enumerate(items)
    ]


def test_ranking_items_are_kept_and_split(corpus):
    path = corpus / "ranking-elwc-text.tfrecord"
    relevant = tfrbrowse.count(path, each="examples", where="relevance > 0")
    assert 0 < relevant < tfrbrowse.count(path, each="examples")
    kept = read(path, keep="examples: relevance > 0")
    assert sum(len(record["sequence"]["relevance"]) for record in kept) == relevant


@pytest.mark.parametrize("options", [{}, {"limit": 25}, {"where": "item_number % 7 == 0"}])
def test_a_large_key_is_repeated_for_only_some_items_at_a_time(tmp_path, options):
    records = [
        {"map": bytes([number]) * (1 << 20), "steps/reward": list(range(count))}
        for number, count in enumerate([40, 1, 30])
    ]
    del records[1]["map"]
    path = support.write(tmp_path / "a.tfrecord", records)
    job = Job(Dataset([str(path)]), Selection(each="steps", **options))

    def summary(chunk):
        assert sum(map(len, chunk.stored)) < 20 << 20
        steps = chunk.batch.context["steps/reward"].cells["int64"].to_pylist()
        return zip(steps, (len(payload) >> 20 for payload in chunk.stored), strict=True)

    found = [
        (number, step, megabytes)
        for places, rows in job.map(summary, peek=True)
        for number, ([step], megabytes) in zip(places.numbers, rows, strict=True)
    ]
    every = 7 if "where" in options else 1
    expected = [
        (number, step, int("map" in record))
        for number, record in enumerate(records)
        for step in record["steps/reward"][::every]
    ]
    assert found == expected[: options.get("limit")]


def test_an_edit_of_another_key_leaves_a_group_whole(tmp_path):
    rows = [
        {"id": n, "items": [{"name": "a", "rank": k, "point": [1.0, 2.0]} for k in range(n % 4)]}
        for n in range(12)
    ]
    tfrbrowse.write(rows, path := tmp_path / "a.tfrecord")
    groups = tfrbrowse.schema(path, rename="id=number").to_dict()["groups"]
    assert groups == {"items": ["items/name", "items/rank", "items/point"]}


@pytest.mark.parametrize(
    "options",
    [{"sort": '"episode_id"'}, {"sort": "1"}, {"where": '"num_steps > 2"'}, {"keep": 'steps: "a"'}],
)
def test_an_order_or_a_filter_in_quotes_is_refused(episodes, options):
    with pytest.raises(UsageError, match="names no key"):
        read(episodes, **options)


def test_a_constant_put_into_a_group_goes_to_every_item(episodes, tmp_path):
    put = ['steps/frame="gone"', "steps/discount=-0.5", "episode_id=7"]
    tfrbrowse.convert(episodes, tmp_path / "out", put=put, to="tfds")
    second = read(tmp_path / "out")[1]
    assert second["steps/frame"] == [b"gone", b"gone"]
    assert (second["steps/discount"], second["episode_id"]) == ([-0.5, -0.5], [7])
    assert "steps/discount" in tfrbrowse.schema(tmp_path / "out").to_dict()["groups"]["steps"]


def test_a_constant_that_often_equals_the_number_of_items_is_no_count(tmp_path):
    records = [{"num_classes": 1, "box/a": [1] * n, "box/b": [2] * n} for n in [1, 1, 1, 2, 3] * 2]
    with pytest.warns(match="no items left"):
        kept = read(support.write(tmp_path / "a.tfrecord", records), keep="box: item_number > 0")
    assert {record["num_classes"][0] for record in kept} == {1}


def test_observations_with_one_step_more_are_not_left_out_of_line(tmp_path):
    records = [
        {"rewards": [0.5] * n, "actions": [1] * n, "observations": [0.5, 1.5] * (n + 1)}
        for n in range(3, 9)
    ]
    with pytest.raises(DataError, match="observations"):
        read(support.write(tmp_path / "a.tfrecord", records), keep="steps: item_number > 0")


def test_the_items_of_one_record_go_to_one_split(tmp_path):
    episodes = [{"steps": [{"episode": n, "x": step} for step in range(6)]} for n in range(20)]
    path, options = tmp_path / "a.jsonl", {"each": "steps", "split_into": "a=0.8,b=0.2"}
    path.write_text("".join(json.dumps(episode) + "\n" for episode in episodes))

    def episodes_by_split(**more):
        tfrbrowse.convert(path, tmp_path / "{split}.tfrecord", force=True, **options, **more)
        opened = (tfrbrowse.open(tmp_path / f"{name}.tfrecord") for name in "ab")
        return [{int(record["steps/episode"][0]) for record in records} for records in opened]

    first, second = episodes_by_split(keys="steps/*")
    assert (len(first), len(second)) == (16, 4) and first.isdisjoint(second)
    with pytest.raises(UsageError, match="needs record_number"):
        episodes_by_split(drop="record_number,item_number")
    first, second = episodes_by_split(group="record_number,item_number")
    assert first & second


def test_one_value_for_a_whole_episode_does_not_make_it_one_step(tmp_path):
    records = [{"steps/reward": [0.5] * n, "steps/task": "lift"} for n in (3, 4, 5, 3, 4, 5)]
    path, later = support.write(tmp_path / "a.tfrecord", records), "steps: item_number > 0"
    assert read(path, keep=later)[0] == {"steps/reward": [0.5, 0.5], "steps/task": [b"lift"]}
    with pytest.raises(DataError, match="steps/task has 1"):
        read(path, keep=later, view_as="steps/task=raw:uint8[-1]")


def test_a_constant_put_into_a_feature_list_goes_to_every_step(tmp_path):
    record = support.sequence_example({}, {"grade": [[3], [0]]})
    [changed] = read(support.write(tmp_path / "a.tfrecord", [record]), put="grade=1")
    assert changed == {"context": {}, "sequence": {"grade": [[1], [1]]}}


def test_one_tensor_of_all_the_steps_is_not_left_out_of_line(tmp_path):
    def packed(count):
        return np.full((count, 2), 0.5, np.float32).tobytes()

    records = [{"rewards": [0.0] * n, "done": [0] * n, "actions": packed(n)} for n in range(3, 9)]
    path, later = support.write(tmp_path / "a.tfrecord", records), "steps: item_number > 0"
    with pytest.raises(UsageError, match="actions packs all the items"):
        read(path, keep=later, view_as="actions=raw:float32[-1,2]")
    unpacked = tmp_path / "b.tfrecord"
    tfrbrowse.convert(
        path, unpacked, view_as="actions=raw:float32[-1,2]", put="actions=actions * 1"
    )
    assert read(unpacked, keep=later)[0]["actions"] == [0.5] * 4


def clips(tmp_path, lengths, context):
    records = [
        support.sequence_example(context(n), {"f": [[j] for j in range(n)]}) for n in lengths
    ]
    return support.write(tmp_path / "clips.tfrecord", records)


def test_a_constant_is_a_count_only_if_its_name_says_so(cli, tmp_path):
    counts = ["num_frames", "length", "seq_len"]
    settings = ["num_classes", "num_speakers", "max_frames", "hop_length"]
    path = clips(tmp_path, [10] * 5, lambda n: dict.fromkeys(counts + settings, n))
    ran = cli("cat", path, "-n", 1, "--keep", "sequence: item_number % 2 == 0")
    [record] = support.lines(ran.out)
    assert record["context"] == dict.fromkeys(counts, [5]) | dict.fromkeys(settings, [10])
    assert all(f"had {name} recounted" in ran.err for name in counts)


def test_a_constant_may_be_named_after_its_group_or_declared_a_count(tmp_path):
    record = {"num_atoms": 3, "num_cameras": 3, "k": 3, "atoms/mass": [1, 2, 3]}
    path = support.write(tmp_path / "a.tfrecord", [record] * 4)
    with pytest.warns(match="recounted"):
        [kept, *_] = read(path, keep="atoms: mass > 1", view_as="k=count:atoms")
    assert kept == {"num_atoms": [2], "num_cameras": [3], "k": [2], "atoms/mass": [2, 3]}


def test_context_lists_with_values_for_each_step_go_with_the_steps(tmp_path):
    def context(n):
        return {"labels": [*range(50, 50 + n)], "spans": [*range(90, 90 + 2 * n)], "tags": [7, 8]}

    path = clips(tmp_path, [4, 5, 6, 7], context)
    [kept, *_] = read(path, keep=["sequence: item_number < 3", "sequence: labels != 51"])
    assert kept["context"] == {"labels": [50, 52], "spans": [90, 91, 94, 95], "tags": [7, 8]}
    assert kept["sequence"] == {"f": [[0], [2]]}
    assert all(step["labels"] == [50 + step["f"][0]] for step in read(path, each="sequence"))


def test_a_context_list_that_may_be_as_long_by_chance_must_be_declared(tmp_path):
    path = clips(tmp_path, [4] * 5, lambda n: {"labels": list(range(n))})
    keep = "sequence: item_number > 1"
    with pytest.raises(UsageError, match="labels has as many values"):
        read(path, keep=keep)
    for group, labels in ("sequence", [2, 3]), ("none", [0, 1, 2, 3]):
        [kept, *_] = read(path, keep=keep, view_as=f"labels=group:{group}")
        assert kept["context"] == {"labels": labels}


@pytest.mark.parametrize(
    ("condition", "advice"),
    [
        ("f == max(f)", r"--put 'max_of_all=max\(f\)'"),
        ("f > mean(abs(f))", "mean_of_all"),
        ("sum(f > 0) > 1", "sum_of_all"),
        ("len(f) > 2", "item_count"),
    ],
)
def test_an_aggregate_of_one_item_s_only_value_is_refused(tmp_path, condition, advice):
    path = clips(tmp_path, [3, 4], lambda n: {"limits": [0, 1]})
    with pytest.raises(UsageError, match=advice):
        read(path, keep=f"sequence: {condition}")
    sound = "sequence: len(f) == 1 and f > max(limits) and max(f, 0) > 0"
    assert read(path, keep=sound)[0]["sequence"] == {"f": [[2]]}
