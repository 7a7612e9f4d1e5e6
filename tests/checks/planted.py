"""Small sound datasets under the usual key names, and ordinary faults to plant in them."""

import base64
import io
import math
import struct
import wave
import zlib
from functools import cache
from random import Random

import numpy as np
from PIL import Image

BOX, CLASS = "image/object/bbox/", "image/object/class/"
SIDES = "xmin", "ymin", "xmax", "ymax"
ANIMALS = ["heron", "otter", "badger"]
WORDS = [f"w{n}" for n in range(500)]
LENGTH = 24


def saved(image, format="JPEG", **options):
    image.save(stream := io.BytesIO(), format, **options)
    return stream.getvalue()


def opened(data):
    return Image.open(io.BytesIO(data))


@cache
def picture(seed, size=(96, 72), format="JPEG"):
    blobs = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return saved(Image.fromarray(blobs).resize(size, Image.Resampling.BICUBIC), format)


def corners(chance):
    x, y = chance.uniform(0.05, 0.5), chance.uniform(0.05, 0.5)
    return x, y, x + chance.uniform(0.2, 0.4), y + chance.uniform(0.2, 0.4)


def detection(n):
    chance = Random(n)
    width, height = chance.choice([(96, 72), (80, 80), (64, 88)])
    labels = [chance.randint(1, 3) for _ in range(chance.randint(1, 3))]
    boxes = [corners(chance) for _ in labels]
    return {
        "image/encoded": picture(n, (width, height)),
        "image/format": "jpeg",
        "image/height": height,
        "image/width": width,
        "image/filename": f"{n}.jpg",
        "image/source_id": str(n),
        "image/segmentation/class/encoded": saved(Image.new("L", (width, height), 1), "PNG"),
        **{BOX + side: [box[i] for box in boxes] for i, side in enumerate(SIDES)},
        CLASS + "label": labels,
        CLASS + "text": [ANIMALS[label - 1] for label in labels],
    }


def tfds(n):
    chance = Random(n)
    boxes = [corners(chance) for _ in range(chance.randint(1, 3))]
    return {
        "image": picture(n, (48, 48), "PNG"),
        "image/filename": f"{n}.png",
        "label": chance.randrange(4),
        "objects/bbox": [box[i] for box in boxes for i in (1, 0, 3, 2)],
        "objects/label": [chance.randrange(3) for _ in boxes],
    }


def padded(values, length=LENGTH):
    return values + [0] * (length - len(values))


def bert(n):
    chance = Random(n)
    ids = [101, *(chance.randrange(104, 500) for _ in range(chance.randint(6, 18))), 102]
    return {
        "guid": f"train-{n}",
        "input_ids": padded(ids),
        "input_mask": padded([1] * len(ids)),
        "segment_ids": [0] * LENGTH,
        "label_ids": chance.randrange(3),
        "masked_lm_positions": [1, 3, 0],
        "masked_lm_ids": [ids[2], ids[4], 0],
        "masked_lm_weights": [1.0, 1.0, 0.0],
    }


def t5(n):
    chance = Random(n)
    inputs, targets = (
        [chance.randrange(3, 500) for _ in range(chance.randint(5, 20))] for _ in "ab"
    )
    return {
        "idx": n,
        "inputs": [*inputs, 1],
        "targets": [*targets, 1],
        "inputs_pretokenized": " ".join(WORDS[i] for i in inputs),
    }


def causal(n):
    chance = Random(n)
    ids = [chance.randrange(3, 500) for _ in range(chance.randint(8, 20))]
    return {
        "input_ids": padded(ids),
        "attention_mask": padded([1] * len(ids)),
        "labels": [-100] * 3 + ids[3:] + [-100] * (LENGTH - len(ids)),
    }


def table(n):
    chance = Random(n)
    return {
        "row": n,
        "age": chance.randint(18, 80),
        "income": chance.lognormvariate(10, 1),
        "score": chance.gauss(0, 1),
        "city": chance.choice(["Lisbon", "Nairobi", "São Paulo"]),
        "vector": [chance.random() for _ in range(4)],
        "label": chance.randrange(3),
    }


def reviews(n):
    chance = Random(n)
    text = " ".join(chance.choices(WORDS, k=chance.randint(5, 30)))
    return {"id": f"r{n}", "text": f"café {text}", "label": chance.randrange(2)}


def arrays(n):
    random = np.random.default_rng(n)
    return {
        "image_raw": random.bytes(20 * 20),
        "height": 20,
        "width": 20,
        "embedding": tensor(random.random(8)),
        "label": int(random.integers(3)),
    }


def episodes(n):
    random = np.random.default_rng(n)
    steps = int(random.integers(6, 20))
    return {
        "num_steps": steps,
        "reward": random.random(steps).tolist(),
        "action": random.random(3 * steps).tolist(),
        "scan": random.normal(size=24).tolist(),
        "height_m": random.normal(1.7, 0.1),
        "timestamp": 1_600_000_000 + int(random.integers(10**7)),
        "label": np.eye(3)[random.integers(3)].tolist(),
    }


def speech(n):
    return {"audio": sound(n), "id": f"u{n}"}


def sound(seed, rate=16_000, volume=3000):
    with wave.open(stream := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        samples = np.random.default_rng(seed).normal(0, 1, 200 + seed) * volume
        file.writeframes(samples.astype(np.int16).tobytes())
    return stream.getvalue()


def tensor(values):
    """As tf.io.serialize_tensor writes a short float32 vector."""
    data = np.asarray(values, np.float32).tobytes()
    return b"\x08\x01\x12\x04\x12\x02\x08" + bytes([len(values), 0x22, len(data)]) + data


def huge_png():
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = struct.pack(">IIBBBBB", 60_000, 60_000, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(bytes(99)))


def put(key, value):
    """`value` may be a function of the old one."""
    return lambda record: record.update({key: value(record[key]) if callable(value) else value})


def first(key, value):
    return put(key, lambda old: [value, *old[1:]])


def without(key):
    return lambda record: record.pop(key)


def redrawn(key, change, format="JPEG", **options):
    return put(key, lambda data: saved(change(opened(data)), format, **options))


def turned(record):
    exif = Image.Exif()
    exif[0x0112] = 6
    redrawn("image/encoded", lambda image: image, exif=exif)(record)


def in_pixels(record):
    for side in SIDES:
        size = record["image/width" if side[0] == "x" else "image/height"]
        record[BOX + side] = [size * value for value in record[BOX + side]]


def scaled_twice(record):
    for side in SIDES:
        record[BOX + side] = [value / 90 for value in record[BOX + side]]


def box_twice(record):
    for key in record:
        if key.startswith("image/object/"):
            record[key] = record[key] + record[key][:1]


def unknown_class(record):
    first(CLASS + "label", 9)(record)


def misnamed(record):
    record[CLASS + "text"][0] = ANIMALS[record[CLASS + "label"][0] % 3]


def all_padding(record):
    record.update(input_ids=[0] * LENGTH, input_mask=[0] * LENGTH)


def cut_short(record):
    for key in "input_ids", "input_mask", "segment_ids":
        record[key] = record[key][:-2]


def flipped_byte(data):
    return data[:200] + bytes([data[200] ^ 1]) + data[201:]


ENCODED, MASK = "image/encoded", "image/segmentation/class/encoded"
#: For each dataset: the check that must find a fault, whether it can be mended, and the fault.
FAULTS = {
    detection: [
        ("image_empty", False, put(ENCODED, b"")),
        ("image_undecodable", False, put(ENCODED, lambda data: data[: len(data) // 2 + 300])),
        ("image_undecodable", False, put(ENCODED, b"<html>404 Not Found</html>")),
        ("image_undecodable", False, put(ENCODED, lambda data: data[:-8])),
        ("image_undecodable", False, put(ENCODED, base64.b64encode)),
        ("image_cut", False, put(ENCODED, lambda data: data[: len(data) // 2 + 200] + data[-2:])),
        ("box_no_area", False, scaled_twice),
        ("image_blank", False, redrawn(ENCODED, lambda image: Image.new("RGB", image.size))),
        ("image_exif", False, turned),
        ("image_format", True, redrawn(ENCODED, lambda image: image, "PNG")),
        ("image_channels", True, redrawn(ENCODED, lambda image: image.convert("L"))),
        ("image_channels", False, redrawn(ENCODED, lambda image: image.convert("CMYK"))),
        ("image_size_mismatch", True, put("image/width", 640)),
        ("mask_size_mismatch", False, redrawn(MASK, lambda mask: mask.resize((40, 30)), "PNG")),
        ("missing", False, without(ENCODED)),
        ("box_inverted", False, first(BOX + "ymin", 0.95)),
        ("box_no_area", False, lambda r: r.update({BOX + "xmax": r[BOX + "xmin"]})),
        ("box_outside", True, first(BOX + "xmin", -0.02)),
        (
            "box_outside",
            False,
            lambda r: (first(BOX + "ymin", 1.2)(r), first(BOX + "ymax", 1.6)(r)),
        ),
        ("box_in_pixels", True, in_pixels),
        ("box_repeated", False, box_twice),
        ("nan", False, first(BOX + "xmax", math.nan)),
        ("unequal_lengths", False, put(CLASS + "label", lambda old: [*old, 1])),
        ("unequal_lengths", False, without(BOX + "ymax")),
        ("label_unknown", False, unknown_class),
        ("label_unknown", False, first(CLASS + "label", 0)),
        ("label_name_mismatch", False, misnamed),
        ("rare_spelling", True, put(CLASS + "text", lambda old: [old[0].upper(), *old[1:]])),
    ],
    tfds: [
        ("image_huge", False, put("image", huge_png())),
        ("image_undecodable", False, put("image", flipped_byte)),
        ("image_format", True, redrawn("image", lambda image: image)),
        ("image_channels", False, redrawn("image", lambda image: image.convert("RGBA"), "PNG")),
        (
            "image_channels",
            False,
            redrawn("image", lambda i: i.convert("L").convert("I;16"), "PNG"),
        ),
        ("image_odd_size", False, redrawn("image", lambda image: image.crop((0, 0, 9, 48)), "PNG")),
        ("box_inverted", False, first("objects/bbox", 0.99)),
        ("box_outside", True, first("objects/bbox", -0.01)),
        ("box_in_pixels", False, put("objects/bbox", lambda old: [48 * side for side in old])),
        ("unequal_lengths", False, put("objects/bbox", lambda old: old[:-1])),
        ("label_unknown", False, put("label", -1)),
        ("label_unknown", False, put("label", 17)),
    ],
    bert: [
        ("token_out_of_range", False, put("input_ids", lambda ids: [101, 500, *ids[2:]])),
        ("token_out_of_range", False, put("input_ids", lambda ids: [101, -1, *ids[2:]])),
        ("token_out_of_range", False, first("masked_lm_ids", 500)),
        ("mask_mismatch", True, put("input_mask", [1] * LENGTH)),
        ("mask_mismatch", True, put("input_mask", [0] * LENGTH)),
        ("tokens_empty", False, all_padding),
        (
            "tokens_unknown",
            False,
            put("input_ids", lambda ids: [100 if i > 103 else i for i in ids]),
        ),
        ("nothing_to_learn", False, put("masked_lm_weights", [0.0] * 3)),
        ("special_token_missing", False, first("input_ids", 200)),
        ("position_outside", False, first("masked_lm_positions", LENGTH - 1)),
        ("odd_length", False, cut_short),
        ("token_out_of_range", False, first("segment_ids", 2)),
        ("label_unknown", False, put("label_ids", 7)),
    ],
    t5: [
        ("token_out_of_range", False, first("targets", 70_000)),
        ("tokens_empty", False, put("inputs", ("int64", []))),
        ("nothing_to_learn", False, put("targets", [1])),
        ("tokens_unknown", False, put("inputs", lambda ids: [2] * (len(ids) - 1) + [1])),
        ("tokens_unknown", False, put("targets", [2, 1])),
        ("special_token_missing", False, put("targets", lambda ids: ids[:-1])),
        ("missing", False, without("targets")),
    ],
    causal: [
        ("nothing_to_learn", False, put("labels", [-100] * LENGTH)),
        ("token_out_of_range", False, first("labels", 900_000)),
        ("mask_mismatch", True, first("attention_mask", 0)),
        ("tokens_unknown", False, put("input_ids", lambda ids: [min(i, 3) for i in ids])),
    ],
    table: [
        ("nan", False, put("score", math.nan)),
        ("inf", False, first("vector", -math.inf)),
        ("placeholder", False, put("age", -999)),
        ("placeholder", False, put("income", -1.0)),
        ("placeholder", False, put("city", "N/A")),
        ("outlier", False, put("age", 250)),
        ("outlier", False, put("age", -34)),
        ("outlier", False, put("income", 4e10)),
        ("outlier", False, put("score", -250.0)),
        ("mixed_dtype", True, put("age", str)),
        ("mixed_dtype", True, put("label", float)),
        ("mixed_dtype", False, put("score", "high")),
        ("missing", False, without("income")),
        ("odd_length", False, put("vector", [0.5] * 3)),
        ("not_utf8", False, put("city", "São Paulo".encode("latin-1"))),
        ("rare_spelling", True, put("city", "lisbon ")),
        ("rare_spelling", True, put("city", "Niarobi")),
        ("rare_spelling", True, put("city", "Lisbonn")),
        ("label_unknown", False, put("label", 99)),
        ("empty_record", False, dict.clear),
    ],
    reviews: [
        ("empty_text", False, put("text", " ")),
        ("garbled_text", False, put("text", lambda text: text.encode().decode("latin-1"))),
        ("garbled_text", False, put("text", lambda text: str(text.encode()))),
        ("not_utf8", False, put("text", lambda text: text.encode("latin-1"))),
    ],
    arrays: [
        ("raw_size", False, put("image_raw", lambda data: data[:-20])),
        ("image_blank", False, put("image_raw", bytes(400))),
        ("nan", False, put("embedding", tensor([math.nan] * 8))),
        ("tensor_mismatch", False, put("embedding", tensor([0.5] * 7))),
    ],
    episodes: [
        ("all_zeros", False, put("scan", [0.0] * 24)),
        ("outlier", False, put("scan", lambda old: [255 * value for value in old])),
        ("placeholder", False, put("height_m", 0.0)),
        ("outlier", False, put("height_m", 175.0)),
        ("outlier", False, put("timestamp", lambda seconds: 1000 * seconds)),
        ("unequal_lengths", False, put("num_steps", 99)),
        ("unequal_lengths", False, put("action", lambda old: old[:-3])),
        ("label_unknown", False, put("label", [1.0, 1.0, 0.0])),
    ],
    speech: [
        ("audio_mismatch", False, put("audio", lambda data: sound(len(data), 8000))),
        ("audio_mismatch", False, put("audio", lambda data: data[:300])),
        ("all_zeros", False, put("audio", sound(5, volume=0))),
    ],
}
VOCABULARY = {bert: {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]"}}


def vocabulary(make):
    return "\n".join(VOCABULARY[make].get(n, word) for n, word in enumerate(WORDS))
