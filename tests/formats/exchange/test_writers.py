"""Every writer ends the same pipeline, wherever that runs."""

import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import tfrbrowse
from tests.pipeline.conftest import dask_cluster
from tests.support import write

EDITS = {"put": "n=n * 2", "drop": "junk", "sort": "n", "descending": True}
SHARDED = ["tar", "array_record"]
THEIR_READER = """
import sys
from pathlib import Path
from tfrecord.reader import tfrecord_loader
from tfrecord.tools.tfrecord2idx import create_index

path = sys.argv[1]
create_index(path, "theirs")
for record in tfrecord_loader(path, path + ".idx", {"n": "int"}, shard=(1, 2)):
    print(*record["n"])
"""


@pytest.fixture
def source():
    return write(Path("in.tfrecord"), [{"n": n, "junk": "x"} for n in range(20)])


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), 1) as cluster:
        yield cluster.address


def numbers(path):
    records = list(tfrbrowse.open(path))
    assert all(record.keys() - {"__key__"} == {"n"} for record in records)
    return [int(record["n"][0]) for record in records]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("ending", [*SHARDED, "arrow"])
def test_edits_splits_and_shards_are_the_same_on_a_cluster(source, scheduler, ending):
    shards = {"shards": 2} if ending in SHARDED else {}
    for folder, where in ("here", None), ("there", scheduler):
        output = f"{folder}/{{split}}.{ending}"
        options = {"split_into": "a=0.75,b=0.25", "scheduler": where, **shards, **EDITS}
        a, b = map(numbers, tfrbrowse.convert(source, output, **options).outputs)
        assert (len(a), len(b)) == (15, 5) and a == sorted(a, reverse=True)
        assert sorted(a + b) == list(range(0, 40, 2))
    assert contents("here") == contents("there") and len(contents("here")) == 2 + 2 * bool(shards)
    first = sorted(Path("here").iterdir())[0]
    assert tfrbrowse.count(first, where="n >= 0", scheduler=scheduler) == len(numbers(first))


@pytest.mark.filterwarnings("ignore:The label map", "ignore:.*label_map")
def test_annotations_are_split_alike_on_a_cluster(put, scheduler):
    put("d/classes.txt", "cat\ndog\n")
    for n in range(4):
        Image.new("RGB", (10, 10)).save(put(f"d/{n}.png", b""))
        put(f"d/{n}.txt", "1 .5 .5 .2 .2")
    for folder, where in ("here", None), ("there", scheduler):
        options = {
            "from_format": "yolo",
            "to": "coco",
            "split_into": "a=75,b=25",
            "scheduler": where,
        }
        tfrbrowse.convert("d", f"{folder}/{{split}}", **options)
    assert contents("here") == contents("there")
    assert [tfrbrowse.count(f"here/{split}", from_format="coco") for split in "ab"] == [3, 1]
    assert b'"name": "cat"' in contents("here")["b/instances.json"]


def test_the_index_is_what_the_tfrecord_package_makes_and_reads(source):
    tfrbrowse.convert(source, "out.tfrecord", index=True, shards=2, **EDITS)
    shard = "out.tfrecord-00001-of-00002"
    # In a process of its own, since its protos clash with TensorFlow's.
    ran = subprocess.run([sys.executable, "-c", THEIR_READER, shard], capture_output=True)
    assert ran.stdout.split() == b"8 6 4 2 0".split(), ran.stderr
    assert Path(f"{shard}.idx").read_text() == Path("theirs").read_text()
    with pytest.warns(UserWarning, match="replaces 2 older files too"):
        tfrbrowse.convert(source, "out.tfrecord", shards=2, force=True)


def test_a_range_in_braces_names_shards(source):
    tfrbrowse.convert(source, "s.tar", shards=4, drop="junk")
    assert numbers("s-{00001..00002}-of-00004.tar") == list(range(5, 15))


@pytest.mark.parametrize(("stored", "pixels"), [(0.2, 16_000), (16_000.0, 16_000), (None, 20_000)])
def test_coco_areas_are_in_pixels(cli, stored, pixels):
    picture = io.BytesIO()
    Image.new("RGB", (400, 200)).save(picture, "JPEG")
    sides = {"xmin": 0.25, "ymin": 0.25, "xmax": 0.75, "ymax": 0.75}
    record = {f"image/object/bbox/{side}": value for side, value in sides.items()}
    record |= {"image/encoded": picture.getvalue(), "image/object/class/label": 1}
    source = write(Path("a.tfrecord"), [record | {"image/object/area": stored}])
    assert cli("convert", source, "--to", "coco", "-o", "out").status == 0
    (annotation,) = json.loads(Path("out/instances.json").read_text())["annotations"]
    assert annotation["area"] == pytest.approx(pixels)
