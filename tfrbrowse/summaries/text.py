"""Statistics as short, safe text, for the command and the browser alike."""

import math
from typing import NamedTuple

import numpy as np

from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted, size_text, value_text
from tfrbrowse.expressions.syntax import value_source
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.dimensions import Dimensions, PixelFigures
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Frequency, Numbers, Texts

APPROXIMATE = "~ marks an estimate, made where a key has over 10,000 distinct values."
_SPARKS = " ▁▂▃▄▅▆▇█"
_EIGHTHS = " ▏▎▍▌▋▊▉"
_SPARK_BINS = 12
#: A table of more dimensions or classes is cut. The JSON has them all.
_MOST_TABLE_ROWS = 32


class StatsRow(NamedTuple):
    key: str
    dtype: str
    present: str
    length: str
    min: str = ""
    median: str = ""
    max: str = ""
    mean: str = ""
    std: str = ""
    distinct: str = ""
    bytes: str = ""
    values: str = ""


RIGHT = StatsRow._fields[2:-1]


class Bar(NamedTuple):
    label: str
    times: int
    #: Of all the values.
    share: str
    #: Finds the records.
    where: str
    is_exact: bool = True

    @property
    def count_text(self) -> str:
        return f"{'' if self.is_exact else '~'}{self.times:,}"


class FigureTable(NamedTuple):
    title: str
    heading: list[str]
    rows: list[list[str]]


def number_text(value: float) -> str:
    if isinstance(value, int) or (value.is_integer() and abs(value) < 1e15):
        return f"{int(value):,}" if abs(value) < 1e15 else f"{value:.4g}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def extent_text(numbers: Numbers) -> str:
    ends = (numbers.low, numbers.high) if numbers.finite else ()
    return "..".join(dict.fromkeys(map(number_text, ends)))


def stats_row(summary: Summary, key: FeatureKey) -> StatsRow:
    feature = summary.features[key]
    values, length = feature.shown_values, extent_text(feature.lengths)
    row = StatsRow(
        key=safe(key.name, 200),
        dtype=feature.dtype or "no kind",
        present=percent_text(feature.present, summary.records),
        length=f"{extent_text(feature.steps)} x {length or 0}" if feature.steps else length,
        bytes=percent_text(feature.encoded_bytes, summary.stored_bytes),
    )
    if not values or not values.count:
        return row
    about = "" if values.tally.exact else "~"
    row = row._replace(distinct=f"{about}{values.distinct:,}")
    if isinstance(values, Texts):
        [top] = values.top(1)
        if top.is_whole and values.tally.distinct < max(2, values.count / 2):
            share = percent_text(top.times, values.count)
            return row._replace(values=f"{value_text(top.value, 9)} {share}")
        return row._replace(values=f"mean {size_text(values.sizes.mean)}")
    if not values.finite:
        return row
    return row._replace(
        min=number_text(values.low),
        median=about + number_text(values.quantiles()[0.5]),
        max=number_text(values.high),
        mean=number_text(values.mean),
        std=number_text(values.std),
        values=sparkline(values),
    )


def sparkline(numbers: Numbers) -> str:
    counts = [bin.times for bin in numbers.histogram(_SPARK_BINS)]
    return "".join(_SPARKS[math.ceil(8 * count / max(counts))] for count in counts)


def bar_text(count: int, most: int, width: int) -> str:
    """Never empty for a count above zero."""
    whole, eighths = divmod(math.ceil(8 * width * count / max(1, most)), 8)
    return "█" * whole + _EIGHTHS[eighths].strip()


def facts(feature: FeatureStats, summary: Summary) -> list[tuple[str, str]]:
    """Every figure of one key, each after its name."""
    found = [("present", f"{feature.present:,} of {counted(summary.records, 'record')}")]
    if len(feature.dtypes) > 1:
        counts = feature.dtypes.most_common()
        found.append(("dtypes", ", ".join(f"{d or 'no kind'} {n:,}" for d, n in counts)))
    values = feature.shown_values
    sizes = feature.values.sizes if isinstance(feature.values, Texts) else None
    for name, numbers in ("steps", feature.steps), ("length", feature.lengths), ("size", sizes):
        if numbers and numbers.finite:
            unit = " bytes" if name == "size" else ""
            mean = f", mean {number_text(numbers.mean)}" if numbers.low < numbers.high else ""
            found.append((name, extent_text(numbers) + unit + mean))
    share = percent_text(feature.encoded_bytes, summary.stored_bytes)
    found.append(("bytes", f"{size_text(feature.encoded_bytes)}, {share} of the data"))
    if not values:
        return found
    about = "" if values.tally.exact else "~"
    counts_text = f"{values.count:,}, {about}{values.distinct:,} distinct"
    if isinstance(values, Texts):
        return [*found, ("values", counts_text)]
    special = {"zero": values.zeros, "NaN": values.nan, "infinite": values.inf}
    found.append(("values", counts_text + "".join(f", {n:,} {w}" for w, n in special.items() if n)))
    if values.finite:
        quantiles = [f"{q:.0%} {about}{number_text(v)}" for q, v in values.quantiles().items()]
        found.append(("mean", f"{number_text(values.mean)}, std {number_text(values.std)}"))
        found.append(("range", extent_text(values)))
        found += ("quantiles", "  ".join(quantiles[:4])), ("", "  ".join(quantiles[4:]))
    return found


def table_of(feature: FeatureStats) -> FigureTable | None:
    """The figures for each dimension, channel or class of a key."""
    if feature.dimensions:
        title, heading, rows = _dimensions_table(feature.dimensions)
    elif feature.pixels:
        title, heading, rows = _pixels_table(feature.pixels)
    else:
        return None
    if len(rows) > _MOST_TABLE_ROWS:
        title += f"; {_MOST_TABLE_ROWS} of {len(rows):,} are shown, and --json has all"
    return FigureTable(title, heading, rows[:_MOST_TABLE_ROWS])


def _dimensions_table(dimensions: Dimensions) -> FigureTable:
    title = f"each dimension of {counted(dimensions.vectors, 'vector')}"
    if not dimensions.is_exact:
        title += f"; q01 and q99 are of a sample of {dimensions.kept:,}"
    if dimensions.left_out:
        title += f"; without {counted(dimensions.left_out, 'list')} of another length"
    figures = dimensions.figures()
    return FigureTable(title, ["dimension", *figures], _numbered_rows(figures))


def _pixels_table(pixels: PixelFigures) -> FigureTable:
    channels = pixels.usual_channels
    which = counted(pixels.pictures, "picture" if channels else "mask")
    if not pixels.is_exact:
        which = f"a sample of {pixels.decoded:,} of {which} (--all-pictures reads all)"
    if pixels.undecodable:
        which += f"; without {pixels.undecodable:,} that cannot be decoded"
    if not channels:
        total = pixels.class_pixels.total()
        rows = [
            [
                *(str(number), safe(pixels.name_of(number) or "", 40)),
                *(percent_text(count, total), f"{pixels.class_masks[number]:,}"),
            ]
            for number, count in pixels.class_pixels.most_common()
        ]
        return FigureTable(f"the classes in {which}", ["class", "name", "pixels", "masks"], rows)
    figures = channels.figures()
    if 1 < figures["max"].max() <= 255 and figures["min"].min() >= 0:
        figures |= {"mean/255": figures["mean"] / 255, "std/255": figures["std"] / 255}
    return FigureTable(f"each channel of {which}", ["channel", *figures], _numbered_rows(figures))


def _numbered_rows(figures: dict[str, np.ndarray]) -> list[list[str]]:
    rows = np.column_stack([*figures.values()]).tolist()
    return [[str(place), *map(number_text, row)] for place, row in enumerate(rows)]


def histogram_bars(summary: Summary, key: FeatureKey, most: int) -> list[Bar]:
    """Of a key's numbers, or of the sizes of its bytes."""
    feature, subject = summary.features[key], summary.source_of(key)
    numbers = feature.values
    if isinstance(numbers, Texts):
        numbers, subject = numbers.sizes, f"size({subject})"
    if not numbers or not numbers.finite:
        return []
    bars = []
    for low, high, count in numbers.readable_histogram(most):
        below = "<=" if isinstance(low, int) or high == numbers.high else "<"
        ends = [value_source(numbers.plain(end)) for end in (low, high)]
        where = (
            f"{subject} == {ends[0]}"
            if low == high
            else f"{ends[0]} <= {subject} {below} {ends[1]}"
        )
        label = " to ".join(map(number_text, dict.fromkeys([low, high])))
        share = percent_text(count, numbers.count)
        where = where if feature.is_single else f"any({where})"
        bars.append(Bar(label, count, share, where, numbers.tally.exact))
    return bars


def frequency_bars(summary: Summary, key: FeatureKey, most: int) -> list[Bar]:
    values = summary.features[key].values
    if not values:
        return []
    top = values.top(most)
    if isinstance(values, Numbers):
        top += [
            Frequency(*pair) for pair in [(math.nan, values.nan), (math.inf, values.inf)] if pair[1]
        ]
        top.sort(key=lambda frequency: -frequency.times)
    return [
        Bar(
            value_text(common.value, 120) if common.is_whole else _start_text(common.value),
            common.times,
            percent_text(common.times, values.count),
            _value_filter(summary, key, common),
            values.tally.exact,
        )
        for common in top[:most]
    ]


def _value_filter(summary: Summary, key: FeatureKey, frequency: Frequency) -> str:
    """Finds the records that have this value."""
    source, value = summary.source_of(key), value_source(frequency.value)
    if not frequency.is_whole:
        return f"startswith({source}, {value})"
    if value in ("nan", "inf"):
        return f"is{value}({source})"
    where = f"{source} == {value}"
    return where if summary.features[key].is_single else f"any({where})"


def _start_text(start: bytes) -> str:
    text = value_text(start.decode(errors="ignore").encode(), 40)
    is_text = len(start.decode(errors="ignore").encode()) > len(start) - 4 and text[0] == '"'
    return text if is_text else f"‹{start[:8].hex(' ')}…›"


def charts(summary: Summary, key: FeatureKey, bins: int, top: int) -> list[tuple[str, list[Bar]]]:
    """Those that say something, each after its title."""
    histogram, frequent = histogram_bars(summary, key, bins), frequency_bars(summary, key, top)
    is_bytes = isinstance(summary.features[key].values, Texts)
    found = []
    if len(histogram) > 1:
        found.append(("sizes in bytes" if is_bytes else "histogram", histogram))
    repeats = any(bar.times > 1 for bar in frequent) or not found
    says_more = is_bytes or not found or any(" to " in bar.label for bar in histogram)
    if frequent and repeats and says_more:
        found.insert(0 if is_bytes else 1, ("top values", frequent))
    return found
