"""Statistics as JSON."""

import base64
import math
from typing import Any

import numpy as np

from tfrbrowse.display.values import as_text
from tfrbrowse.summaries.dimensions import PixelFigures
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.values import Frequency, Numbers, Texts

_BINS = 20


def summary_json(summary: Summary, top: int) -> dict[str, Any]:
    report: dict[str, Any] = {"records": summary.records, "bytes": summary.stored_bytes}
    report.update(kinds=dict(+summary.kinds), context={}, sequence={})
    for key, feature in summary.items():
        report[key.section][key.name] = _feature_json(feature, summary, top)
    return report


def _feature_json(feature: FeatureStats, summary: Summary, top: int) -> dict[str, Any]:
    report: dict[str, Any] = {"dtype": feature.dtype, "present": feature.present}
    report.update(no_kind=feature.dtypes[None], **_extent_json(feature.lengths, "len"))
    if feature.steps:
        report.update(_extent_json(feature.steps, "steps"))
    report.update(bytes=feature.encoded_bytes, share=feature.encoded_bytes / summary.stored_bytes)
    if feature.unpacked and isinstance(feature.values, Texts):
        report.update(_extent_json(feature.values.sizes, "size"))
    report.update(_values_json(feature.shown_values, top))
    if dimensions := feature.dimensions:
        report.update(vectors=dimensions.vectors, lists_left_out=dimensions.left_out)
        report["dimensions"] = _by_dimension(dimensions.figures())
        report["approximate"] += [] if dimensions.is_exact else ["q01", "q99"]
    if pixels := feature.pixels:
        report.update(pictures=pixels.pictures, decoded=pixels.decoded)
        report["undecodable"] = pixels.undecodable
        if channels := pixels.usual_channels:
            report["channels"] = _by_dimension(channels.figures())
        else:
            report["classes"] = _classes_json(pixels)
        report["approximate"] += [] if pixels.is_exact else ["channels" if channels else "classes"]
    if feature.dtype == "mixed":
        report["by_dtype"] = {
            dtype: {"features": feature.dtypes[dtype], **_values_json(values, top)}
            for dtype, values in sorted(feature.by_dtype.items())
        }
    return report


def _by_dimension(figures: dict[str, np.ndarray]) -> list[dict[str, float | None]]:
    return [
        {name: None if math.isnan(n) else n for name, n in zip(figures, numbers, strict=True)}
        for numbers in np.column_stack([*figures.values()]).tolist()
    ]


def _classes_json(pixels: PixelFigures) -> list[dict[str, Any]]:
    total = pixels.class_pixels.total()
    return [
        {
            "value": number,
            "name": pixels.name_of(number),
            "pixels": count,
            "share": count / total,
            "masks": pixels.class_masks[number],
        }
        for number, count in sorted(pixels.class_pixels.items())
    ]


def _extent_json(counts: Numbers, noun: str) -> dict[str, Any]:
    return {
        f"min_{noun}": counts.low or 0,
        f"max_{noun}": counts.high or 0,
        f"mean_{noun}": counts.mean,
    }


def _values_json(values: Numbers | Texts | None, top: int) -> dict[str, Any]:
    report: dict[str, Any] = {"values": 0, **dict.fromkeys(["min", "max", "mean", "std"])}
    if values is None:
        return report
    approximate = ["distinct", "top"]
    if isinstance(values, Texts):
        report.update(_extent_json(values.sizes, "size"))
    else:
        report.update(zeros=values.zeros, nan=values.nan, inf=values.inf)
    if isinstance(values, Numbers) and values.finite:
        approximate += ["quantiles", "histogram"]
        report.update(min=values.plain(values.low), max=values.plain(values.high))
        report.update(mean=values.mean, std=values.std)
        report["quantiles"] = {str(share): value for share, value in values.quantiles().items()}
        report["histogram"] = [
            {"low": low, "high": high, "count": count}
            for low, high, count in values.histogram(_BINS)
        ]
    report.update(values=values.count, distinct=values.distinct)
    report["top"] = list(map(_frequency_json, values.top(top)))
    return report | {"approximate": [] if values.tally.exact else approximate}


def _frequency_json(frequency: Frequency) -> dict[str, Any]:
    value = frequency.value
    if isinstance(value, bytes):
        text = as_text(value)
        value = {"b64": base64.b64encode(value).decode()} if text is None else text
    return {"value" if frequency.is_whole else "starts_with": value, "count": frequency.times}
