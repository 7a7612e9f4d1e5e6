"""Turns the fixes of findings into options of `convert`, and guards against losing good data."""

import hashlib
import os
import shlex
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial

import numpy as np
from platformdirs import user_cache_dir

from tfrbrowse.checks.check import Results, ranges_text
from tfrbrowse.checks.families.groups import UNEQUAL
from tfrbrowse.checks.families.labels import Class, class_counts
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted, value_text
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.findings import FAULTS, LEAVE_OUT, MOST_LISTED, Finding
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter, nearest_key
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import NO_ROWS, View

ConvertOptions = dict[str, str | int | bool | tuple[str, ...]]
#: A fix that removes more than this share of the records needs the user's consent.
MOST_REMOVED = 0.1
#: A longer list of record numbers goes into a file, to keep a command short enough to copy.
_LONGEST_LIST = 200
#: These are mended first, because other mends read the values that they put right.
_MENDED_FIRST = ("mixed_dtype", "image_size_mismatch", "box_in_pixels")


def title(finding: Finding) -> str:
    return f"{finding.check} in {safe(finding.key.name, 200)}" if finding.key else finding.check


class FindingFilter:
    """The findings that --ignore or --fix-also names: by CHECK or CHECK:KEY, which may be globs."""

    def __init__(self, option: str, given: Iterable[str] = ()) -> None:
        #: Each pattern of checks, with its pattern of keys if it has one.
        self.patterns: list[tuple[str, KeyFilter | None]] = []
        for text in given:
            # A key may have commas in it, but a check has none.
            checks, colon, key = text.partition(":")
            for check in map(str.strip, checks.split(",")):
                if not any(fnmatchcase(name, check) for name in FAULTS):
                    near, names = nearest_key(check, FAULTS), ", ".join(sorted(FAULTS))
                    hint = f"Did you mean {near}?" if near else f"There are {names}."
                    raise UsageError(f"{option}: there is no check '{check}'. {hint}")
                self.patterns.append((check, KeyFilter((key,)) if colon else None))

    def __call__(self, finding: Finding) -> bool:
        return any(fnmatchcase(finding.check, check) for check in self._checks_for(finding))

    def names_exactly(self, finding: Finding) -> bool:
        return finding.check in self._checks_for(finding)

    def _checks_for(self, finding: Finding) -> list[str]:
        key = finding.key
        return [check for check, keys in self.patterns if not keys or (key and keys(key.name))]


def left_out_by(finding: Finding) -> np.ndarray:
    """The records that the finding's fix leaves out, in order."""
    fix = finding.fix
    if fix is None:
        return NO_ROWS
    own = np.asarray(finding.records if fix.leaves_out else NO_ROWS, np.int64)
    own = np.sort(own[~np.isin(own, fix.spared)])
    return np.union1d(own, fix.barred).astype(np.int64) if len(fix.barred) else own


def fix_options(finding: Finding) -> ConvertOptions:
    """The finding's fix, as keywords of `convert`. Empty if it has none."""
    fix = finding.fix
    if fix is None or (fix.leaves_out and finding.unlisted):
        return {}
    options: ConvertOptions = {**fix.edits, **fix.options}
    options["exclude"] = _record_list(left_out_by(finding))
    return {name: value for name, value in options.items() if value}


def fix_text(finding: Finding) -> str | None:
    """The finding's fix, as it is typed after `convert`."""
    words = []
    for name, given in fix_options(finding).items():
        for value in given if isinstance(given, tuple) else [given]:
            words.append("--" + name.replace("_", "-"))
            if value is not True:
                words.append(str(value))
    return shlex.join(words) or None


def _record_list(numbers: np.ndarray) -> str:
    """As --exclude takes them: the numbers themselves, or @ and the name of a file of them."""
    text = ranges_text(numbers)
    if len(text) <= _LONGEST_LIST:
        return text
    name = f"exclude-{hashlib.sha256(text.encode()).hexdigest()[:16]}.txt"
    for folder in os.path.join(user_cache_dir("tfrbrowse"), "fixes"), tempfile.gettempdir():
        path = os.path.join(folder, name)
        try:
            os.makedirs(folder, exist_ok=True)
            # Renaming makes the list appear whole, so no command ever reads half of it.
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as stream:
                stream.write(text.replace(",", "\n") + "\n")
            os.replace(stream.name, path)
        except OSError:
            continue
        return f"@{path}"
    return text


def with_workable_keep(finding: Finding, findings: Sequence[Finding], results: Results) -> Finding:
    """Tries a fix that takes items out. Where that fails, their records are left out instead.

    It needs whole items in every record, so those that are proven to have none go with it.
    """
    if not (finding.fix and finding.fix.keep):
        return finding
    broken = (other for other in findings if other.proven and other.check == UNEQUAL.name)
    barred = _union([left_out_by(other) for other in broken])
    job = results.context.quiet_job
    excluded = ",".join(filter(None, [job.selection.exclude, ranges_text(barred)]))
    trial = job.selecting(keep=(*job.selection.keep, *finding.fix.keep), exclude=excluded or None)
    try:
        for _ in trial.map(len):
            pass
    except (DataError, UsageError):
        return replace(finding, fix=LEAVE_OUT)
    return replace(finding, fix=replace(finding.fix, barred=barred))


@dataclass
class Repair:
    """The fixes that --fix takes, as one set of options."""

    #: Every error and warning, and any note that --fix-also names.
    findings: list[Finding]
    #: The findings whose fix is taken, each with the records that it leaves out.
    taken: dict[Finding, np.ndarray] = field(default_factory=dict)
    #: Why the fixes may not be applied, and what would allow them.
    refusal: str | None = None

    @classmethod
    def plan(cls, results: Results, findings: Sequence[Finding], also: FindingFilter) -> "Repair":
        """Takes the fixes of the proven findings, and of those that --fix-also names."""
        repair = cls([f for f in findings if f.severity != "note" or also.names_exactly(f)])
        for finding in sorted(repair.findings, key=_turn):
            if (finding.proven or also(finding)) and fix_options(finding):
                repair.taken[finding] = _sparing_last_copies(finding, repair.excluded)
        unasked = {f: lost for f, lost in repair.taken.items() if len(lost) and not also(f)}
        # A proven fault of every record has no fix, if it cannot be mended.
        hopeless = [len(f.records) for f in repair.findings if f.proven and not f.fix]
        if max([len(repair.excluded), *hopeless]) >= results.summary.records > 0:
            repair.refusal = "--fix would leave out every record, so nothing was written."
        elif unasked and (loss := _grave_loss(results, _union(list(unasked.values())))):
            largest_first = sorted(unasked, key=lambda finding: -len(unasked[finding]))
            checks = list(dict.fromkeys(finding.check for finding in largest_first))
            repair.refusal = (
                f"--fix would leave out {loss}, so nothing was written. To allow that, add "
                f"--fix-also {','.join(checks)}. To keep the records, add --ignore {checks[0]}."
            )
        return repair

    @property
    def excluded(self) -> np.ndarray:
        return _union(list(self.taken.values()))

    def options(self, job: Job) -> ConvertOptions:
        """The keywords of `convert` that the fixes add to the job's own, or change."""
        put, drop = list(job.selection.put), [job.selection.drop or ""]
        keep = list(job.selection.keep)
        options: ConvertOptions = {}
        for fix in (finding.fix for finding in self.taken if finding.fix):
            put += [edit for edit in fix.put if edit not in put]
            keep += [edit for edit in fix.keep if edit not in keep]
            drop.append(str(fix.options.get("drop", "")))
            options.update(fix.options)
        excluded = [job.selection.exclude, _record_list(self.excluded)]
        options["keep"], options["put"] = tuple(keep), tuple(put)
        options["drop"] = ",".join(filter(None, drop))
        options["exclude"] = ",".join(filter(None, excluded))
        return {name: value for name, value in options.items() if value}

    def to_dicts(self) -> list[dict[str, object]]:
        return [
            {
                "check": finding.check,
                "key": finding.key and finding.key.name,
                "action": self._action(finding),
                "left_out": self.taken.get(finding, NO_ROWS)[:MOST_LISTED].tolist(),
            }
            for finding in self.findings
        ]

    def lines(self) -> Iterator[str]:
        for finding in self.findings:
            yield f"{title(finding)}: {self._action(finding)}"

    def _action(self, finding: Finding) -> str:
        if finding not in self.taken or finding.fix is None:
            if fix_options(finding):
                return f"only suspected, so left as it is; --fix-also {finding.check} fixes it"
            return "left as it is"
        if finding.fix.options and not finding.fix.leaves_out:
            return f"applied {safe(fix_text(finding) or '')}"
        lost = int(np.isin(finding.records, self.excluded).sum())
        actions = []
        if finding.fix.edits and finding.count > lost:
            actions.append(f"mended {counted(finding.count - lost, 'record')}")
        if lost or not actions:
            actions.append(f"left out {counted(lost, 'record')}")
        return ", ".join(actions)


def _turn(finding: Finding) -> tuple[int, bool]:
    """Copies go last, when it is known which records are left out for other faults."""
    is_early = finding.check in _MENDED_FIRST
    place = _MENDED_FIRST.index(finding.check) if is_early else len(_MENDED_FIRST)
    return place, _keeps_one_copy(finding)


def _keeps_one_copy(finding: Finding) -> bool:
    return bool(finding.matches and finding.fix and len(finding.fix.spared))


def _sparing_last_copies(finding: Finding, excluded: np.ndarray) -> np.ndarray:
    """The records to leave out. Where an original is already left out, one copy of it stays."""
    left_out = left_out_by(finding)
    if not _keeps_one_copy(finding):
        return left_out
    gone = set(excluded.tolist())
    stand_ins: dict[int, int] = {}
    for copy, original in finding.matches.items():
        if original in gone and copy not in gone:
            stand_ins.setdefault(original, copy)
    return np.setdiff1d(left_out, list(stand_ins.values())).astype(np.int64)


def _union(lists: Sequence[np.ndarray]) -> np.ndarray:
    return np.unique(np.concatenate([NO_ROWS, *lists]))


def _grave_loss(results: Results, records: np.ndarray) -> str | None:
    """What leaving out these records would cost, if that is too much to do unasked."""
    summary = results.summary
    if len(records) > MOST_REMOVED * summary.records:
        return f"{len(records):,} of {counted(summary.records, 'record')}"
    labels = results.description.labels
    lost_by_file: Counter[str] = Counter()
    lost_by_class: Counter[tuple[FeatureKey, Class]] = Counter()
    job = results.context.quiet_job.selecting(records=ranges_text(records))
    for places, classes in job.map(partial(_count_classes, labels)):
        lost_by_file.update(map(places.file_of, range(len(places))))
        lost_by_class.update(classes)
    for file, lost in lost_by_file.items():
        if lost == results.numbering.file_sizes[file]:
            return f"all of {file}"
    for key in labels:
        counts = _classes(results, key)
        for name, count in counts.items():
            if lost_by_class[key, name] >= count:
                return f"all of class {value_text(name, 40)} of {key.name}"
    return None


def _classes(results: Results, key: FeatureKey) -> dict[Class, int]:
    """How often each class occurs. A stray number that the label map lacks is no class."""
    counts = class_counts(results.summary, key)
    declared = {number for number, name in enumerate(results.description[key].classes) if name}
    rarest = min((count for name, count in counts.items() if name in declared), default=0)
    return {name: count for name, count in counts.items() if name in declared or 2 * count > rarest}


def _count_classes(labels: Sequence[FeatureKey], chunk: Chunk) -> Counter[tuple[FeatureKey, Class]]:
    view = View(chunk, KeyFilter.exactly(key.name for key in labels))
    counts: Counter[tuple[FeatureKey, Class]] = Counter()
    for key in labels:
        for dtype in "int64", "float", "bytes":
            if values := view.values(key, dtype):
                counts.update((key, value) for value in values.data.tolist())
    return counts
