"""WebDataset out. A record is named by its __key__, or by its number."""

import re
import tarfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.errors import DataError, RowError
from tfrbrowse.formats.sharding import Shard, ShardWriter
from tfrbrowse.formats.webdataset.members import STEM_KEY, Member, member_of
from tfrbrowse.records.record import Record

_END = bytes(2 * tarfile.BLOCKSIZE)
#: Whoever unpacks the archive stays in their folder, and the first dot starts the extension.
_UNFIT_STEM = re.compile(r"^/|(^|/)\.\./|\.[^/]*\Z|(^|/)\Z|\0|^__[^/]*__/")
_NUMBER_THEM = f"Mend it with --put, or number the samples with --drop {STEM_KEY}."


class _Sample(NamedTuple):
    #: Empty until the record's number is known.
    stem: str
    members: list[Member]


class TarWriter(ShardWriter[list[_Sample]]):
    overhead_bytes = len(_END)

    def render(self, chunk: Chunk) -> list[_Sample]:
        return [_sample(row, record) for row, record in enumerate(chunk.records())]

    def numbered(self, rendered: list[_Sample], numbers: Sequence[int]) -> list[_Sample]:
        pairs = zip(rendered, numbers, strict=True)
        return [_Sample(stem or f"{number:09}", members) for (stem, members), number in pairs]

    def sizes(self, rendered: list[_Sample]) -> list[int]:
        return [sum(map(len, _tar_entries(sample))) for sample in rendered]

    def write_file(self, shard: Shard, runs: Iterable[list[_Sample]]) -> None:
        last = None
        with shard.data.open() as stream:
            for sample in chain.from_iterable(runs):
                if sample.stem == last:
                    raise DataError(
                        f"Two records in a row are named '{last}', and would be read as one. "
                        + _NUMBER_THEM
                    )
                stream.write(b"".join(_tar_entries(sample)))
                last = sample.stem
            stream.write(_END)


def _tar_entries(sample: _Sample) -> Iterator[bytes]:
    for member in sample.members:
        header = tarfile.TarInfo(f"{sample.stem}.{member.extension}")
        header.size = len(member.data)
        header.pax_headers = {"comment": member.comment} if member.comment else {}
        yield header.tobuf(tarfile.PAX_FORMAT, "utf-8")
        yield member.data
        yield bytes(-header.size % tarfile.BLOCKSIZE)


def _sample(row: int, record: Record) -> _Sample:
    if record.kind != "example":
        raise RowError(row, "WebDataset holds Examples only. ArrayRecord holds any record.")
    features, stem = dict(record.context), ""
    if STEM_KEY in features:
        dtype, values = features.pop(STEM_KEY)
        texts = [v.decode(errors="surrogateescape") if dtype == "bytes" else str(v) for v in values]
        if len(texts) != 1 or _UNFIT_STEM.search(stem := texts[0]):
            raise RowError(
                row,
                f"{STEM_KEY} is {texts!r:.80}, but must be one relative name, with no dot in its "
                f"last part. {_NUMBER_THEM}",
            )
    if not features:
        raise RowError(row, "A sample needs a key to be in a tar file. Leave it out with -w.")
    members: dict[str, tuple[str, Member]] = {}
    for key, feature in features.items():
        member = member_of(key, feature, is_from_tar=bool(stem))
        if (first := members.setdefault(member.extension, (key, member))[0]) != key:
            cause = f"'{first}' and '{key}' would both be .{member.extension}. Use --rename."
            raise RowError(row, cause)
    return _Sample(stem, [member for _, member in members.values()])
