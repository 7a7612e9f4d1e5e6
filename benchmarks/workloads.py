"""Generated inputs. Each file repeats a seeded block of distinct records, and is made only once."""

import io
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from isal import igzip
from PIL import Image

import tfrbrowse
from tfrbrowse.records import protos
from tfrbrowse.records.wire import field
from tfrbrowse.storage.tfrecord.framing import frame

WIDE_KEYS = [*(f"Feature{n}" for n in range(1, 51)), "Label"]
VOCABULARY_SIZE = 30_000
Random = np.random.Generator


def _fill(feature: Any, values: Any) -> None:
    if isinstance(values, bytes):
        feature.bytes_list.value.append(values)
    else:
        values = np.atleast_1d(values)
        target = feature.float_list if values.dtype.kind == "f" else feature.int64_list
        target.value.extend(values.tolist())


def example(**features: Any) -> bytes:
    message = protos.Example()
    for name, values in features.items():
        _fill(message.features.feature[name], values)
    return message.SerializeToString()


def _tiny(random: Random) -> bytes:
    return example(id=random.integers(10**6))


def _small(random: Random) -> bytes:
    name = b"site-%d" % random.integers(500)
    return example(
        id=random.integers(10**9), label=random.integers(10), x=random.random(), name=name
    )


def _wide_row(random: Random) -> list[int]:
    return [*random.integers(200, size=50).tolist(), int(random.integers(10))]


def _wide(random: Random) -> bytes:
    return example(**dict(zip(WIDE_KEYS, _wide_row(random), strict=True)))


def _faulty(random: Random) -> bytes:
    """A wide record with a key that is missing, too long or of the wrong type."""
    features: dict[str, Any] = dict(zip(WIDE_KEYS, _wide_row(random), strict=True))
    key, fault = WIDE_KEYS[random.integers(5)], random.integers(3)
    features[key] = [1, 2] if fault else 0.5
    if fault == 2:
        del features[key]
    return example(**features)


def _tokens(random: Random) -> bytes:
    ids = random.integers(VOCABULARY_SIZE + 2, size=257)
    return example(input=ids[:-1], output=ids[1:])


def _sequences(random: Random) -> bytes:
    message = protos.SequenceExample()
    _fill(message.context.feature["id"], random.integers(10**6))
    for _ in range(random.integers(10, 31)):
        _fill(message.feature_lists.feature_list["position"].feature.add(), random.random(3))
        _fill(message.feature_lists.feature_list["action"].feature.add(), random.integers(8))
    return message.SerializeToString()


def _images(random: Random) -> bytes:
    blobs = Image.fromarray(random.integers(256, size=(48, 64, 3), dtype=np.uint8))
    blobs.resize((640, 480), Image.Resampling.BICUBIC).save(encoded := io.BytesIO(), "JPEG")
    return example(image=encoded.getvalue(), label=random.integers(1000))


def _episode(random: Random) -> bytes:
    """RLDS steps, of which the first few are idle."""
    steps = int(random.integers(30, 51))
    action = random.normal(size=(steps, 7))
    action[: random.integers(10)] = 0
    message = protos.Example.FromString(
        example(
            **{
                "episode_id": random.integers(10**9),
                "steps/action": action.ravel(),
                "steps/observation/state": random.normal(size=steps * 7),
                "steps/reward": random.random(steps),
                "steps/is_first": (np.arange(steps) == 0).astype(int),
                "steps/is_last": (np.arange(steps) == steps - 1).astype(int),
            }
        )
    )
    for _ in range(steps):
        blobs = Image.fromarray(random.integers(256, size=(16, 16, 3), dtype=np.uint8))
        blobs.resize((128, 128), Image.Resampling.BICUBIC).save(encoded := io.BytesIO(), "JPEG")
        _fill(message.features.feature["steps/observation/image"], encoded.getvalue())
    return message.SerializeToString()


#: How to make one record, and how many distinct ones there are.
_MAKERS: dict[str, tuple[Callable[[Random], bytes], int]] = {
    "tiny": (_tiny, 10_000),
    "small": (_small, 10_000),
    "wide": (_wide, 5_000),
    "tokens": (_tokens, 2_000),
    "sequences": (_sequences, 1_000),
    "images": (_images, 100),
    "episodes": (_episode, 50),
}


@cache
def _block(name: str) -> list[bytes]:
    random = np.random.default_rng(0)
    if name == "half-bad":
        return [frame([make(random)]) for make in [_wide, _faulty] * 1000]
    make, count = _MAKERS[name]
    return [frame([make(random)]) for _ in range(count)]


def _repeated(units: list[bytes], count: int) -> Iterable[bytes]:
    whole, rest = divmod(count, len(units))
    return [b"".join(units)] * whole + [b"".join(units[:rest])]


class Workloads:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def records(self, name: str, count: int, suffix: str = ".tfrecord") -> Path:
        return self._made(f"{name}-{count}{suffix}", lambda: _repeated(_block(name), count))

    def shards(self, name: str, count: int, shards: int) -> Path:
        folder = f"{name}-{count}-in-{shards}"
        for index in range(shards):
            shard = f"{folder}/part-{index:05}-of-{shards:05}"
            self._made(shard, lambda: _repeated(_block(name), count // shards))
        return self._folder / folder

    def episodes(self, count: int) -> Path:
        """A TFDS folder."""
        folder = self._folder / f"episodes-{count}"
        if not folder.exists():
            records = self.records("episodes", count)
            tfrbrowse.convert(records, folder, to="tfds")
            records.unlink()
        return folder

    def small_integers(self, count: int) -> Path:
        """One record, in which each takes one byte."""

        def parts() -> Iterable[bytes]:
            body = np.random.default_rng(0).integers(100, size=count, dtype=np.uint8).tobytes()
            feature = field(3, field(1, body))
            return [frame([field(1, field(1, field(1, b"v") + field(2, feature)))])]

        return self._made(f"small-integers-{count}.tfrecord", parts)

    def wide_csv(self, count: int) -> Path:
        def parts() -> Iterable[bytes]:
            random = np.random.default_rng(0)
            rows = [WIDE_KEYS, *(_wide_row(random) for _ in range(_MAKERS["wide"][1]))]
            header, *lines = (",".join(map(str, row)).encode() + b"\n" for row in rows)
            return [header, *_repeated(lines, count)]

        return self._made(f"wide-{count}.csv", parts)

    def rare_keys(self, count: int) -> Path:
        records = (example(**{f"w{i}_{j}": 1.0 for j in range(10)}) for i in range(count))
        return self._made(f"rare-keys-{count}.tfrecord", lambda: [frame(records)])

    def one_record(self, dtype: str, size: int) -> Path:
        def parts() -> Iterable[bytes]:
            random, is_float = np.random.default_rng(0), dtype == "float"
            body = (
                random.random(size // 4, np.float32).tobytes() if is_float else random.bytes(size)
            )
            feature = field(2 if is_float else 1, field(1, body))
            return [frame([field(1, field(1, field(1, b"values") + field(2, feature)))])]

        return self._made(f"one-{dtype}-{size}.tfrecord", parts)

    def vocabulary(self) -> Path:
        lines = (f"w{n}{'@@' * (n % 3 == 0)} {n}" for n in range(VOCABULARY_SIZE))
        return self._made("vocabulary", lambda: ["\n".join(lines).encode()])

    def _made(self, name: str, parts: Callable[[], Iterable[bytes]]) -> Path:
        path = self._folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            staging = path.with_name(".making")
            with (
                igzip.open(staging, "wb", 1) if name.endswith(".gz") else staging.open("wb") as out
            ):
                out.writelines(parts())
            staging.rename(path)
        return path
