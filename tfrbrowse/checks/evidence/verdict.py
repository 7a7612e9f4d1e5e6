"""An audit as a whole: whether to train on the data, and which keys have gaps."""

from typing import NamedTuple

import numpy as np

from tfrbrowse.checks.audit import AuditReport
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.schema_text import percent_text
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Severity
from tfrbrowse.records.record import FeatureKey, Record
from tfrbrowse.summaries.features import FeatureStats
from tfrbrowse.summaries.text import extent_text
from tfrbrowse.summaries.values import Texts


class Verdict(NamedTuple):
    #: "note" if nothing speaks against training.
    severity: Severity
    advice: str
    #: How many findings there are, and how many records they are about.
    extent: str

    @classmethod
    def of(cls, report: AuditReport) -> "Verdict":
        faults = [finding for finding in report.findings if finding.severity != "note"]
        errors = [finding for finding in faults if finding.severity == "error"]
        total = report.summary.records
        ignored = f" {counted(report.ignored, 'finding')} ignored." if report.ignored else ""
        if not faults:
            scope = " in what was checked" if report.not_checked or report.ignored else ""
            extent = f"No errors or warnings in {counted(total, 'record')}.{ignored}"
            return cls("note", f"Nothing{scope} speaks against training on this.", extent)

        counts = {"error": len(errors), "warning": len(faults) - len(errors)}
        extent = ", ".join(counted(count, noun) for noun, count in counts.items() if count)
        listed = np.unique(np.concatenate([np.asarray(f.records, np.int64) for f in faults]))
        if affected := max(len(listed), *(finding.count for finding in faults)):
            bound = "at least " if any(finding.unlisted for finding in faults) else ""
            share = percent_text(min(affected, total), total)
            extent += f": {bound}{affected:,} of {counted(total, 'record')} affected ({share})"
        if general := sum(not finding.count for finding in faults):
            extent += f"; {general:,} about the data as a whole"
        if any(finding.proven for finding in errors):
            return cls("error", "Do not train on this as it is.", f"{extent}.{ignored}")
        advice = "Look at the evidence before you train on this."
        return cls("error" if errors else "warning", advice, f"{extent}.{ignored}")


class KeyRow(NamedTuple):
    """The texts are safe."""

    key: str
    dtype: str
    length: str
    content: str
    gaps: str
    #: Of the records: those with no value for the key.
    gap_share: float


def key_rows(report: AuditReport) -> list[KeyRow]:
    """The keys with the widest gaps come first. A key that is only declared is all gap."""
    features = dict(report.summary.items())
    keys = dict.fromkeys([*features, *report.description.keys])
    rows = [_key_row(report, key, features.get(key)) for key in keys]
    return sorted(rows, key=lambda row: -row.gap_share)


def few_records(report: AuditReport, count: int) -> list[Record]:
    """From all over the data."""
    payloads = report.sample.chunk.as_examples().chosen
    places = np.unique(np.linspace(0, len(payloads) - 1, min(count, len(payloads))).astype(int))
    return [Record(payloads[int(place)]) for place in places]


def _key_row(report: AuditReport, key: FeatureKey, feature: FeatureStats | None) -> KeyRow:
    total, known = report.summary.records, report.description[key]
    absent, empty, length = total, 0, ""
    if feature:
        absent, empty = total - feature.present, (feature.steps or feature.lengths).zeros
        if feature.is_single and isinstance(feature.values, Texts):
            empty += feature.values.sizes.zeros
        length = " x ".join(extent_text(n) or "0" for n in (feature.steps, feature.lengths) if n)
    gaps = [
        f"{word} in {percent_text(count, total)} ({count:,})"
        for word, count in (("absent", absent), ("empty", empty))
        if count
    ]
    content = filter(None, [meaning_text(known.meaning), (known.role or "").replace("_", " ")])
    dtype = (feature.dtype or "no kind") if feature else known.dtype or ""
    share = (absent + empty) / max(1, total)
    return KeyRow(safe(key.name, 200), dtype, length, ", ".join(content), ", ".join(gaps), share)
