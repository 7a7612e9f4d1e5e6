import io
import json
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import tfrbrowse
from tests.support import write

BOX, CLASS = "image/object/bbox/", "image/object/class/"
#: In a picture of 200x100: from (20, 10) to (100, 60).
SIDES = {"xmin": [0.1], "ymin": [0.1], "xmax": [0.5], "ymax": [0.6]}


def coco(**changes):
    images = [
        {"id": 7, "file_name": "a.jpg", "width": 200, "height": 100},
        {"id": 3, "file_name": "b.png", "width": 8, "height": 8},
    ]
    box = {"id": 1, "image_id": 7, "category_id": 18, "bbox": [20, 10, 80, 50], "area": 9}
    categories = [{"id": 2, "name": "cat"}, {"id": 18, "name": "dög"}]
    found = {"images": images, "annotations": [box | {"iscrowd": 1}], "categories": categories}
    for name, change in changes.items():
        found[name][0] |= change
    return json.dumps(found, ensure_ascii=False, indent=1)


def voc(name="a.jpg", size=(200, 100), box=(21, 11, 100, 60), label="dög"):
    sides = "".join(f"<{s}>{v}</{s}>" for s, v in zip(SIDES, box or (), strict=False))
    part = "<part><name>head</name><bndbox><xmin>30</xmin></bndbox></part>"
    one = f"<object>{part}<name>{label}</name><bndbox>{sides}</bndbox></object>"
    size = "<size><width>{}</width><height>{}</height></size>".format(*size)
    return f"<annotation>\n<filename>{name}</filename>\n{size}\n{one * bool(box)}</annotation>\n"


@pytest.fixture
def laid_out(put):
    """Saves the same two pictures in a format, and gives the arguments that read them."""

    def save(format, change=lambda text: text, case=str):
        folder = {"coco": "pictures", "voc": "d/JPEGImages", "yolo": "d/images"}[format]
        put(f"{folder}/a.jpg", (200, 100)), put(f"{folder}/b.png", (8, 8))
        files = {
            "coco": {"instances.json": coco()},
            "voc": {"Annotations/a.xml": voc(), "Annotations/b.xml": voc("b.png", (8, 8), None)},
            "yolo": {"labels/a.txt": "1 0.3 0.35 0.4 0.5\n", "data.yaml": "names: [no, dög]\n"},
        }[format]
        for name, text in files.items():
            stem, _, extension = name.partition(".")
            path = put(f"d/{stem}.{case(extension)}", change(text))
        return ["--from", format, *([path, "--images", folder] if format == "coco" else ["d"])]

    return save


def sides_of(record):
    return {side: record[BOX + side] for side in SIDES}


@pytest.mark.parametrize(("format", "label"), [("coco", 18), ("voc", 1), ("yolo", 2)])
def test_each_convention_gives_the_same_box(cli, cat, laid_out, format, label):
    arguments = laid_out(format)
    assert cli("convert", *arguments, "-o", "a.tfrecord").status == 0
    full, empty = cat("a.tfrecord")
    assert sides_of(full) == SIDES and sides_of(empty) == dict.fromkeys(SIDES, [])
    assert (full["image/object/class/label"], full["image/object/class/text"]) == ([label], ["dög"])
    assert [full[f"image/{key}"][0] for key in ("width", "height", "format")] == [200, 100, "jpeg"]
    assert f'id: {label}\n  name: "dög"' in Path("label_map.pbtxt").read_text()
    assert cli("convert", *arguments, "-o", "again.tfrecord").status == 0


@pytest.mark.parametrize("format", ["coco", "voc", "yolo"])
def test_files_as_people_save_them_read_alike(cat, laid_out, tmp_path, format):
    clean = cat(*laid_out(format))
    for path in list(tmp_path.glob("d/**/*.*")):
        if path.suffix not in (".jpg", ".png"):
            path.unlink()
    saved = laid_out(format, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"), str.upper)
    assert cat(*saved) == clean


@pytest.mark.parametrize(
    ("format", "name", "content", "cause"),
    [
        ("coco", "instances.json", coco(images={"file_name": "z.jpg"}), "'z.jpg' is missing"),
        ("coco", "instances.json", coco(images={"file_name": "../x.jpg"}), "leads out of"),
        ("coco", "instances.json", coco(images={"width": 100}), "100x100, but"),
        ("coco", "instances.json", coco(images={"id": 3}), "needs an id of its own"),
        ("coco", "instances.json", coco(annotations={"category_id": 5}), "category 5"),
        ("coco", "instances.json", coco(annotations={"image_id": 5}), "5, is not listed"),
        ("coco", "instances.json", coco(annotations={"bbox": [1, 2]}), "four numbers"),
        ("coco", "instances.json", coco()[:90], "line 8"),
        ("coco", "instances.json", "[]", "no list of 'images'"),
        ("voc", "Annotations/z.xml", voc("z.jpg"), "'z.jpg' is missing"),
        ("voc", "Annotations/z.xml", voc("a.jpg"), "belongs to d/Annotations/a.xml"),
        ("voc", "Annotations/a.xml", voc(size=(100, 200)), "100x200, but"),
        ("voc", "Annotations/a.xml", voc(box=(1, 1, "x", 2)), "xmax of 'dög' is 'x'"),
        ("voc", "Annotations/a.xml", voc()[:-9], "not XML"),
        ("voc", "Annotations/a.xml", f'<!DOCTYPE a [<!ENTITY e "x">]>{voc(label="&e;")}', "entit"),
        ("voc", "classes.txt", "cat\n", "a.xml: the class 'dög' is not in"),
        ("yolo", "labels/a.txt", "\n2 .5 .5 .1 .1", "line 2: the class 2 is not in"),
        ("yolo", "labels/a.txt", "1 50 50 10 10", "in pixels"),
        ("yolo", "labels/a.txt", "1 .1 .1 .2 .2 .9", "6 fields"),
        ("yolo", "labels/z.txt", "1 .5 .5 .1 .1", "its image is missing"),
        ("yolo", "images/a.jpg", "<html>", "no image"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_are_named_with_their_file(laid_out, put, refused, format, name, content, cause):
    arguments = laid_out(format)
    put(f"d/{name}", content)
    error = refused(*arguments)
    assert cause in error and name in error


def test_voc_counted_from_zero_is_noticed(cli, cat, laid_out, put):
    arguments = laid_out("voc")
    put("d/Annotations/a.xml", voc(box=(0, 10, 100, 60)))
    assert sides_of(cat(*arguments)[0]) == SIDES | {"xmin": [0]}
    assert "counted from 0" in cli("count", *arguments).err
    assert cat(*arguments, "--first-pixel", 1)[0][BOX + "ymin"] == [0.09]


def test_splits_share_one_numbering(cli, cat, laid_out, put, refused):
    arguments = laid_out("voc")
    put("label_map.pbtxt", "item { id: 1 name: 'cat' } item { id: 4 name: 'dög' }")
    assert "--classes label_map.pbtxt" in refused(*arguments)
    assert cli("convert", *arguments, "--classes", "label_map.pbtxt", "-o", "a.record").status == 0
    assert cat("a.record")[0]["image/object/class/label"] == [4]


def test_a_yolo_split_finds_its_labels_and_names(cli, cat, put):
    for split in "train", "val":
        put(f"d/images/{split}/a.JPG", (200, 100))
        put(f"d/labels/{split}/a.txt", f"{int(split == 'val')} 0.3 0.35 0.4 0.5")
    put("d/data.yaml", "names:\n  0: cat\n  1: dog\n")
    for folder in "d/images/val", "d/labels/val":
        assert [one["image/object/class/text"] for one in cat("--from", "yolo", folder)] == [
            ["dog"]
        ]
    assert "the splits train, val" in cli("count", "--from", "yolo", "d").err


def test_a_yolo_picture_takes_no_other_splits_labels(cat, put):
    put("d/images/train/a.jpg", (8, 8)), put("d/images/val/a.jpg", (8, 8))
    put("d/labels/val/a.txt", "0 .5 .5 .1 .1"), put("d/all_pictures.txt", "images/val/a.jpg\n")
    assert [one["image/object/class/text"] for one in cat("--from", "yolo", "d")] == [[], ["0"]]


def turned_picture(orientation):
    """White but for a black patch. Gives the file, and the patch's box as a viewer shows it."""
    image, data, exif = Image.new("L", (200, 100), 255), io.BytesIO(), Image.Exif()
    image.paste(0, (20, 10, 100, 60))
    exif[0x0112] = orientation
    image.save(data, "PNG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(data))
    return data.getvalue(), upright.size, ImageOps.invert(upright).getbbox()


@pytest.mark.parametrize("orientation", range(2, 9))
def test_boxes_drawn_on_the_upright_picture_come_to_the_stored_pixels(cat, put, orientation):
    data, size, (left, top, right, bottom) = turned_picture(orientation)
    put("d/a.png", data), put("d/a.xml", voc("a.png", size, (left + 1, top + 1, right, bottom)))
    # A size that is turned too says by itself how the picture was shown.
    option = ["--boxes-on", "upright"] if orientation < 5 else []
    assert sides_of(cat("--from", "voc", "d", *option)[0]) == SIDES


@pytest.mark.parametrize(("format", "orientation"), [("yolo", 6), ("coco", 3), ("voc", 2)])
def test_a_turn_that_nothing_explains_is_asked_about(
    cat, laid_out, put, refused, format, orientation
):
    arguments = laid_out(format)
    put(next(Path().rglob("a.jpg")), turned_picture(orientation)[0])
    assert "--boxes-on" in refused(*arguments)
    assert sides_of(cat(*arguments, "--boxes-on", "stored")[0]) == SIDES


def test_an_xml_file_goes_with_the_picture_of_its_own_name(cat, put):
    for own, stated in ("1", "2.jpg"), ("2", "1.jpg"), ("3", "gone.jpg"):
        put(f"d/{own}.jpg", (200, 100)), put(f"d/{own}.xml", voc(stated, label=own))
    found = [(r["image/filename"], r[CLASS + "text"]) for r in cat("--from", "voc", "d")]
    assert found == [([f"{own}.jpg"], [own]) for own in "123"]


@pytest.mark.parametrize("name", ["/m/01", "kettle"])
def test_voc_names_are_found_by_either_name_of_a_label_map(cat, put, name):
    put("d/a.jpg", (200, 100)), put("d/a.xml", voc(label=name))
    put("d/label_map.pbtxt", 'item { id: 3 name: "/m/01" display_name: "kettle" }')
    assert cat("--from", "voc", "d")[0][CLASS + "label"] == [3]


def test_the_image_sets_of_voc_are_splits_that_share_one_numbering(cat, laid_out, put, refused):
    arguments = laid_out("voc")
    put("d/Annotations/b.xml", voc("b.png", (8, 8), (1, 1, 4, 4), "zebra"))
    for split, names in ("train", "a"), ("val", "b"), ("trainval", "a\nb"):
        put(f"d/ImageSets/Main/{split}.txt", names)
    assert "the splits train, val," in refused(*arguments)
    assert [one[CLASS + "label"] for one in cat(*arguments, "--split", "val")] == [[2]]


@pytest.mark.parametrize("listed", ["./images/{}.jpg", "/home/me/d/images/{}.jpg"])
def test_the_lists_of_yolo_are_splits(cat, put, refused, listed):
    for name in "ab":
        put(f"d/images/{name}.jpg", (8, 8)), put(f"d/labels/{name}.txt", "0 .5 .5 .1 .1")
        put(f"d/{name}_list.txt", listed.format(name))
    put("d/data.yaml", "train: a_list.txt\nval: [b_list.txt]\nnames: [cat]")
    assert "the splits train, val," in refused("--from", "yolo", "d")
    found = cat("--from", "yolo", "d", "--split", "val")
    assert [one["image/filename"] for one in found] == [["b.jpg"]]


@pytest.mark.parametrize(
    ("line", "settings"),
    [("1 .1 .3 .4 .1 .5 .6", ""), ("1 .3 .35 .4 .5 .9 .9", "kpt_shape: [1, 2]")],
)
def test_a_yolo_outline_or_pose_gives_its_box(cat, laid_out, put, line, settings):
    arguments = laid_out("yolo")
    put("d/labels/a.txt", line), put("d/data.yaml", f"names: [a, b]\n{settings}")
    assert sides_of(cat(*arguments)[0]) == SIDES


def test_a_tiff_is_stored_as_a_png_of_the_same_pixels(cli, put, tf):
    put("d/a.xml", voc("a.tif"))
    image = Image.radial_gradient("L").resize((200, 100))
    image.save("d/a.tif")
    (record,) = tfrbrowse.open("d", from_format="voc")
    assert tf.io.decode_image(record["image/encoded"][0]).numpy().tobytes() == image.tobytes()
    image.save("d/a.tif", save_all=True, append_images=[image])
    assert "TIFF" in cli("cat", "--from", "voc", "d").err.splitlines()[-1]


def test_a_category_0_that_no_object_has_is_no_class(cli, laid_out, put):
    arguments = laid_out("coco")
    put("d/instances.json", coco(categories={"id": 0}))
    assert cli("convert", *arguments, "-o", "a.tfrecord").status == 0
    assert "id: 0" not in Path("label_map.pbtxt").read_text()


def test_a_picture_with_no_label_file_is_kept_with_a_notice(cli, laid_out):
    ran = cli("count", *laid_out("yolo"))
    assert ran.out.split() == ["2"] and "1 picture with no label file" in ran.err


def their_coco(folder):
    return pytest.importorskip("pycocotools.coco").COCO(f"{folder}/instances.json")


@pytest.mark.parametrize("through", [None, "a.tfrecord"])
def test_pycocotools_reads_back_what_went_in(cli, cat, laid_out, through):
    arguments = source = laid_out("coco")
    if through:
        assert cli("convert", *source, "-o", through).status == 0
        source = [through]
    ran = cli("convert", *source, "--to", "coco", "-o", "out")
    assert ran.status == 0 and "Not carried" not in ran.err, ran.err
    ours, given = their_coco("out"), json.loads(coco())
    assert {part: ours.dataset[part] for part in given} == given
    assert Path("out/images/a.jpg").read_bytes() == Path("pictures/a.jpg").read_bytes()
    assert cat("--from", "coco", "out") == cat(*arguments)


def test_cocoeval_scores_the_boxes_against_themselves(cli, laid_out):
    assert cli("convert", *laid_out("voc"), "--to", "coco", "-o", "out").status == 0
    truth = their_coco("out")
    found = truth.loadRes([{"image_id": 1, "category_id": 1, "bbox": [20, 10, 80, 50], "score": 1}])
    scoring = pytest.importorskip("pycocotools.cocoeval").COCOeval(truth, found, "bbox")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


@pytest.fixture
def annotated(put):
    def save(*changes):
        picture = {"image/encoded": put("a.jpg", (200, 100)).read_bytes()}
        record = picture | {BOX + side: SIDES[side] for side in SIDES} | {CLASS + "label": 1}
        merged = (record | change for change in changes)
        kept = [{key: value for key, value in one.items() if value is not None} for one in merged]
        return write(Path("a.tfrecord"), kept)

    return save


def test_names_from_records_stay_in_the_folder_and_apart(cli, annotated):
    names = ["../x.jpg", "/b/X.jpg", "..", "x.jpg"]
    path = annotated(*({"image/filename": name, "image/source_id": "7", "n": 1} for name in names))
    ran = cli("convert", path, "--to", "coco", "-o", "out")
    images = their_coco("out").imgs
    expected = ["x.jpg", "1-X.jpg", "000000000002.jpg", "3-x.jpg"]
    assert {n: one["file_name"] for n, one in images.items()} == dict(enumerate(expected, 1))
    assert sorted(one.name for one in Path("out/images").iterdir()) == sorted(expected)
    assert all(said in ran.err for said in ("Renamed 4", "numbered from 1", "over to COCO: n."))


def test_classes_with_only_names_take_the_label_maps_numbers(cli, annotated, put):
    path = annotated({CLASS + "label": None, CLASS + "text": "dog"})
    assert "Numbered the classes dog" in cli("convert", path, "--to", "coco", "-o", "a").err
    put("label_map.pbtxt", "item { id: 1 name: 'cat' } item { id: 4 name: 'dog' }")
    assert cli("convert", path, "--to", "coco", "-o", "b").status == 0
    assert [their_coco(folder).anns[1]["category_id"] for folder in "ab"] == [1, 4]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image/encoded": None}, "needs one picture"),
        ({"image/encoded": b"<html>"}, "no image"),
        ({"image/width": 100}, "'image/width' is 100, but the picture's is 200"),
        ({BOX + "xmax": [0.5, 0.6]}, "has 1 value for 2 objects"),
        ({BOX + "xmax": [100.0]}, "not in fractions"),
        ({BOX + "xmax": [0.05]}, "ends before it starts"),
        ({CLASS + "text": "cat"}, "class 1 is 'cat' here, but 'dog' before"),
    ],
)
def test_records_that_coco_cannot_hold_are_named(annotated, refused, change, cause):
    error = refused(annotated({CLASS + "text": "dog"}, change), "--to", "coco", output="out")
    assert "record 1" in error and cause in error


def test_no_voc_box_is_lost(cat, laid_out, put, refused):
    arguments = laid_out("voc")
    wrapped = (
        voc().replace("<object>", "<objects><object>").replace("</object>", "</object></objects>")
    )
    put("d/Annotations/a.xml", wrapped)
    assert sides_of(cat(*arguments)[0]) == SIDES
    second = "<bndbox><xmin>41</xmin><ymin>11</ymin><xmax>100</xmax><ymax>60</ymax></bndbox>"
    put("d/Annotations/a.xml", voc().replace("</object>", f"{second}</object>"))
    found = cat(*arguments)[0]
    assert (found[BOX + "xmin"], found[CLASS + "text"]) == ([0.1, 0.2], ["dög", "dög"])
    put("d/Annotations/a.xml", voc().replace("object>", "item>"))
    assert "a box is in <item>" in refused(*arguments)


def test_yolo_poses_are_told_from_outlines_by_the_whole_set(cat, laid_out, put):
    arguments = laid_out("yolo")
    put("d/labels/a.txt", "1 .3 .35 .4 .5 .2 .2 1 .4 .4 2")
    assert sides_of(cat(*arguments)[0]) == SIDES
    put("d/labels/a.txt", "1 .1 .3 .4 .1 .5 .6 0 .7 .2 1\n1 .1 .3 .4 .1 .5 .6")
    assert cat(*arguments)[0][BOX + "ymax"] == [1.0, 0.6]
