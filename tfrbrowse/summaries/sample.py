"""Records from all over a job's data, as one chunk."""

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import Record
from tfrbrowse.summaries.summary import check_key_count
from tfrbrowse.summaries.view import View

#: A sample of large records is thinned to this size, since it is held several times over.
MOST_BYTES = 16 << 20
_FEWEST_RECORDS = 20
_LONGEST_LIST = 1 << 20


def sample_view(job: Job) -> View:
    payloads: list[bytes] = []
    size, stride = 0, 1
    for place, payload in enumerate(job.sample()):
        job.stop_if_cancelled()
        if place % stride == 0:
            payload = _shortened(payload) if len(payload) > MOST_BYTES else payload
            payloads.append(payload)
            size += len(payload)
            if size > MOST_BYTES and len(payloads) > _FEWEST_RECORDS:
                payloads, stride = payloads[::2], 2 * stride
                size = sum(map(len, payloads))
    sample = View(Chunk(payloads, keys=job.selection.key_filter))
    check_key_count(len(sample.columns))
    return sample


def _shortened(payload: bytes) -> bytes:
    """With only the start of each long list of numbers, which is enough to learn from."""
    record = Record(payload)
    if record.kind != "example":
        return payload
    for feature in record.message.context.feature.values():
        if (kind := feature.WhichOneof("kind")) in ("int64_list", "float_list"):
            del getattr(feature, kind).value[_LONGEST_LIST:]
    return record.message.SerializeToString()
