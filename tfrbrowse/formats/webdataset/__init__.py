"""WebDataset: tar files in which neighbours with one stem are a sample."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "webdataset",
    "WebDataset",
    (".tar", ".tgz"),
    signature=rb".{257}ustar",
    reader="webdataset.reader:TarReader",
    writer="webdataset.writer:Writer",
    writes=("compression", "shards", "shard_size"),
    textual=False,
    outline="webdataset.writer:outline",
)
