"""tfrbrowse.load_dataset: a tf.data pipeline with no spec to write."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from operator import attrgetter
from typing import Any

from tfrbrowse.api.functions import WARNING, function
from tfrbrowse.codec.tensorflow.pipelines import load_pipeline
from tfrbrowse.errors import UsageError
from tfrbrowse.operations.request import Reading
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.specs.writing.module import SHUFFLE_BUFFER, Shaping, module_source
from tfrbrowse.specs.writing.survey import blueprint
from tfrbrowse.storage.locations.files import LocalFile


@dataclass(frozen=True)
class LoadDataset(Reading[Any]):
    """The tf.data.Dataset that the module from `tfrbrowse spec` would give.

    It is in order unless `shuffle` is True or the size of a buffer, and not batched unless there
    is a `batch_size`.
    """

    batch_size: int | None = None
    _: KW_ONLY
    label: str | None = None
    stack: str | Sequence[str] | None = None
    keys: str | Sequence[str] | None = None
    shuffle: bool | int = False
    seed: int | None = None
    decode: bool = True
    resize: tuple[int, int] | None = None
    scale: bool = False
    read_all: bool = False


def _load(request: LoadDataset) -> Any:
    batch_size, shuffle = request.batch_size, request.shuffle
    if (batch_size is not None and batch_size < 1) or shuffle < 0:
        raise UsageError("batch_size must be at least 1, and shuffle cannot be negative.")
    job = request.open(WARNING).selecting(keys=_patterns(request.keys), seed=request.seed)
    dataset = job.dataset
    if dataset.layout and not job.selection.keys:
        # Choosing keys makes Examples of ranking lists and other messages.
        job = job.selecting(keys="*")
    plan = blueprint(job, request.read_all or None)

    def chunks() -> Iterator[list[bytes]]:
        inline = replace(job, workers=Workers(jobs=1))
        inline = inline if dataset.layout else inline.selecting(keys=None)
        return (payloads for _, payloads in inline.map(attrgetter("payloads"), bulky=True))

    local = [
        (source.file.path, compression)
        for source, (_, compression) in zip(dataset.sources, plan.files, strict=True)
        if source.format == "tfrecord" and isinstance(source.file, LocalFile)
    ]
    is_native = len(local) == len(plan.files) and job.selection.is_as_stored
    is_native &= not (dataset.merged_classes or dataset.layout)
    shaping = Shaping(
        request.label, _patterns(request.stack), request.resize, request.scale, request.decode
    )
    return load_pipeline(
        module_source(replace(plan, files=local) if is_native else plan, shaping),
        None if is_native else chunks,
        batch_size=batch_size,
        shuffle=SHUFFLE_BUFFER if shuffle is True else int(shuffle),
        seed=request.seed,
    )


def _patterns(given: str | Sequence[str] | None) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return ",".join(pattern.replace(",", "[,]") for pattern in given)


load_dataset = function(LoadDataset, _load)
