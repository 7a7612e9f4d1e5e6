"""The charts that describe a dataset of pictures or classes as a whole."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from tfrbrowse.content.kinds.images import image_meaning
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.sample import sample_view
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.text import Bar, frequency_bars
from tfrbrowse.summaries.view import View

_MOST_BARS, _MOST_CLASSES = 12, 40
_MOST_SIZED = 250


class Chart(NamedTuple):
    title: str
    key: FeatureKey
    #: Their `where` is empty where no filter finds the records.
    bars: list[Bar]


def charts(job: Job, summary: Summary) -> list[Chart]:
    return list(charts_of(job.description, sample_view(job), summary))


def charts_of(description: Description, sample: View, summary: Summary) -> Iterator[Chart]:
    for key in filter(summary.features.__contains__, description.labels):
        values = summary.features[key].values
        if values and 0 < values.distinct <= max(_MOST_BARS, values.count / 3):
            names, bars = (
                _class_names(description, sample, key),
                frequency_bars(summary, key, _MOST_CLASSES),
            )
            bars = [
                bar._replace(label=f"{names.get(bar.label, '')} {bar.label}".strip())
                for bar in bars
            ]
            most = f", the {len(bars)} largest" if values.distinct > len(bars) else ""
            yield Chart(f"class balance{most}", key, bars)
    for boxes in description.boxes:
        if (key := boxes.keys[0]) in summary.features:
            yield Chart("boxes per image", key, _box_bars(summary, key, 4 // len(boxes.keys)))
    for key in filter(summary.features.__contains__, description.pictures):
        stored = sample.values(key, "bytes")
        pictures = stored.data.to_pylist()[:: len(stored.data) // _MOST_SIZED + 1] if stored else []
        shapes = [meaning.shape for meaning in map(image_meaning, pictures) if meaning]
        sizes = Counter(f"{shape[1]}x{shape[0]}" for shape in shapes if shape)
        shown = sizes.most_common(_MOST_BARS)
        if rest := sizes.total() - sum(count for _, count in shown):
            shown.append(("others", rest))
        values = summary.features[key].values
        is_sample = values and values.count != len(pictures)
        title = f"picture sizes, in a sample of {len(pictures):,}" if is_sample else "picture sizes"
        bars = [Bar(size, n, percent_text(n, sizes.total()), "") for size, n in shown]
        if bars:
            yield Chart(title, key, bars)


def _class_names(description: Description, sample: View, key: FeatureKey) -> dict[str, str]:
    """By the number as text."""
    names = dict(enumerate(description[key].classes))
    if not names and (texts := description.with_role("names", of=key)):
        lists = sample.side_by_side((key, "int64"), (texts[0], "bytes"))[1]
        pairs = Counter(zip(lists[0].tolist(), lists[1].to_pylist(), strict=True) if lists else ())
        names = {n: name.decode(errors="replace") for (n, name), _ in pairs.most_common()[::-1]}
    return {str(number): safe(name, 40) for number, name in names.items() if name != str(number)}


def _box_bars(summary: Summary, key: FeatureKey, each: int) -> list[Bar]:
    """`each` is how many of the key's values make a box."""
    feature, source = summary.features[key], summary.source_of(key)
    absent = 0 if feature.steps else summary.records - feature.present
    counts = Counter({0: absent})
    for length in feature.lengths.top(feature.lengths.distinct):
        counts[length.value // each] += length.times
    width = max(+counts, default=0) // _MOST_BARS + 1
    bars = []
    for low in range(min(+counts, default=0) // width * width, max(+counts, default=0) + 1, width):
        times = sum(counts[number] for number in range(low, low + width))
        where = f"{low * each} <= len({source}) < {(low + width) * each}"
        if feature.steps:
            where = ""
        elif low == 0:
            where += f" or not has({source})"
        label = f"{low:,} to {low + width - 1:,}" if width > 1 else f"{low:,}"
        bars.append(Bar(label, times, percent_text(times, counts.total()), where))
    return bars
