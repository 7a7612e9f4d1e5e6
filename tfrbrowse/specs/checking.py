"""Checks a spec in two steps, for the command line, Python and the browser's workbench alike.

`read` finds the spec in a script, and needs no TensorFlow. `judge` then has TensorFlow parse the
records with it, after running the script's parse function if that is asked for.
"""

import re
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any

from tfrbrowse.codec.spec import STEPS, Entry, Spec
from tfrbrowse.codec.tensorflow.runtime import clash
from tfrbrowse.codec.tensorflow.spec_objects import describe
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.pipeline.executors.pool import ProcessPool
from tfrbrowse.pipeline.executors.workers import Workers
from tfrbrowse.pipeline.job import Job
from tfrbrowse.records.keys import KeyFilter
from tfrbrowse.records.schema import Schema
from tfrbrowse.specs.judging import passes
from tfrbrowse.specs.judging.report import Report, RunReport
from tfrbrowse.specs.judging.review import Review
from tfrbrowse.specs.reading import choosing, notebook
from tfrbrowse.specs.reading.readers import elsewhere
from tfrbrowse.specs.reading.script_spec import ScriptSpec
from tfrbrowse.specs.reading.values import SpecError
from tfrbrowse.specs.running.run import run_function
from tfrbrowse.specs.script import Script

#: This many of the dataset's paths are enough to tell which files a script means.
_PATHS_COMPARED = 16


@dataclass(frozen=True)
class Outcome:
    """All that is known so far about one script."""

    script: Script
    #: The schema of some of the records.
    sample: Schema = field(default_factory=Schema)
    #: Every spec of the script, the one that is checked, and others that must hold with it.
    specs: list[ScriptSpec] = field(default_factory=list)
    chosen: ScriptSpec | None = None
    others: list[ScriptSpec] = field(default_factory=list)
    #: Why the spec cannot be read.
    error: SpecError | None = None
    #: For each name that the spec needs a value for, the one that the data suggests, or None.
    suggested: dict[str, Any] = field(default_factory=dict)
    review: Review | None = None

    @property
    def can_be_judged(self) -> bool:
        return self.chosen is not None and self.chosen.is_whole

    @property
    def ran(self) -> RunReport | None:
        return self.review.report.run if self.review else None

    def notices(self, set_with: str = "--set", run_with: str = "--run") -> list[str]:
        """What the user should know of how the spec was read, and of what was not checked."""
        if not (chosen := self.chosen):
            return []
        said = []
        if chosen.defaults:
            used = ", ".join(f"{name}={value!r}" for name, value in chosen.defaults.items())
            said.append(f"The script's defaults are used: {used}. {set_with} gives others.")
        unread = {
            reader.line for reader in chosen.readers if not isinstance(reader.compression, str)
        }
        for line in sorted(unread):
            said.append(
                f"The compression_type on line {line} cannot be read, so it is not checked."
            )
        has_lists = any(entry.feature.kind == STEPS for entry in chosen.spec.entries)
        if has_lists and chosen.is_batched and not self.ran:
            said.append(
                "The script batches lists that may differ in length. Whether they fit is not "
                f"checked: {run_with} does that."
            )
        said += [f"The script also parses these records with {spec.label}." for spec in self.others]
        return said


def read(
    job: Job, script: Script, sample: Schema, name: str | None, function: str | None = None
) -> Outcome:
    """`name` chooses among the script's specs. Without it, the `function` to be run may do so."""
    try:
        specs = script.specs()
    except SpecError as error:
        return Outcome(script, sample, error=error)
    function_names = [function, function.rpartition(".")[2]] if function else []
    own_names = [own for own in function_names if any(own in spec.names for spec in specs)]
    chosen = choosing.choose(specs, name or next(iter(own_names), None), sample, _paths(job))
    others = [] if name else choosing.alongside(specs, chosen)
    if function:
        others = [other for other in others if other.is_whole and function in other.names]
    elif unread := [spec for spec in (chosen, *others) if not spec.is_whole]:
        # There is no verdict until every spec that must hold is known, so that one is asked about.
        chosen, others = unread[0], []
    suggested = script.suggestions(chosen, sample) if chosen.needs and not chosen.error else {}
    return Outcome(script, sample, specs, chosen, others, chosen.error, suggested)


def judge(
    job: Job,
    outcome: Outcome,
    function: str | None = None,
    python: str | None = None,
    keys: KeyFilter | None = None,
) -> Outcome:
    """With a `function`, the spec that is judged is the one that it gives TensorFlow."""
    chosen, ran = outcome.chosen, None
    if function:
        chosen, ran = _run(job, outcome, function, python)
    if chosen is None:
        assert ran
        review = Review(Report(ran.checked, 0, has_spec=False), [])
    else:
        review = passes.check(job, _with_only(chosen, keys), outcome.sample)
    for other in outcome.others if review.report else ():
        other_review = passes.check(job, _with_only(other, keys), outcome.sample)
        if not other_review.report:
            chosen, review = other, other_review
            break
    review.report.run = ran
    return replace(outcome, chosen=chosen, error=None, suggested={}, review=review)


def check_features(
    job: Job, context: Mapping[str, Any] | None, sequence: Mapping[str, Any] | None
) -> Report:
    """Of TensorFlow's own objects, given from Python."""
    given = [features for features in (context, sequence) if features is not None]
    if not any(given) or not all(isinstance(features, Mapping) for features in given):
        raise UsageError(
            'Give the spec as a dict, such as {"label": tf.io.FixedLenFeature([], tf.int64)}.'
        )
    job, keys = _begin(job)
    spec = _with_only(ScriptSpec(describe(context, sequence)), keys)
    return passes.check(job, spec, passes.sample_schema(job)).report


def check_script(
    job: Job, script: Script, name: str | None, function: str | None, python: str | None
) -> Report:
    """Both steps, with whatever stops them raised as an error."""
    job, keys = _begin(job)
    outcome = read(job, script, passes.sample_schema(job), name, function)
    try:
        _refuse_unless_ready(job, outcome, name, function)
        with ExitStack() as cleanup:
            if function and not python:
                # The function may print, exit or crash, so it gets a process of its own.
                job = replace(job, workers=Workers(borrowed=cleanup.enter_context(ProcessPool(1))))
            outcome = judge(job, outcome, function, python, keys)
    except SpecError as error:
        _point_to_cells(job, script, [error.line])
        raise DataError(f"{script.path or '-'}: {error}") from None
    for notice in [*_unused_settings(script, outcome.chosen), *outcome.notices()]:
        job.notify(notice)
    assert outcome.review
    report = outcome.review.report
    problems = [*report.problems, *report.warnings, report.run and report.run.problem]
    _point_to_cells(job, script, [problem.line for problem in problems if problem])
    return report


def _begin(job: Job) -> tuple[Job, KeyFilter | None]:
    if said := clash():
        job.notify(said)
    # --keys narrows the spec. Keys taken out of the records would be reported as missing.
    return job.selecting(keys=None), job.selection.key_filter


def _refuse_unless_ready(
    job: Job, outcome: Outcome, name: str | None, function: str | None
) -> None:
    chosen = outcome.chosen
    if function:
        # Running the function gives the spec, however little of it could be read.
        return
    if chosen and not name:
        labels = dict.fromkeys(spec.label for spec in outcome.specs if spec.label != chosen.label)
        if labels:
            job.notify(f"Checking {chosen.label}. --name chooses another: {', '.join(labels)}.")
    if outcome.error:
        raise outcome.error
    if chosen and chosen.needs:
        raise UsageError(choosing.question(chosen, outcome.suggested))


def _run(
    job: Job, outcome: Outcome, function: str, python: str | None
) -> tuple[ScriptSpec | None, RunReport]:
    """The spec that the function gave TensorFlow, or failing that the one that was read."""
    chosen = outcome.chosen
    whole = chosen if outcome.can_be_judged else None
    readers = chosen.readers if chosen else []
    lines = {line for reader in readers if reader.likeness(_paths(job)) for line in reader.route}
    spec, foreign_lines = whole.spec if whole else None, _foreign_lines(job, outcome.specs)
    ran, given = run_function(job, outcome.script, function, python, spec, lines, foreign_lines)
    hints = [
        choosing.set_option(*pair) for pair in outcome.suggested.items() if pair[1] is not None
    ]
    if hints and ran.problem and not ran.checked:
        fix = f"{ran.problem.fix} The data suggests {' '.join(hints)}"
        ran.problem = replace(ran.problem, fix=fix)
    if given is None or (whole and whole.spec.ranking):
        return whole, ran
    if chosen is None:
        return ScriptSpec(given), ran
    return replace(chosen, spec=_with_lines(given, chosen.spec), needs={}, error=None), ran


def _foreign_lines(job: Job, specs: list[ScriptSpec]) -> set[int]:
    """The lines of the script that lead only to the parsing of other files than these."""
    readers = {reader for spec in specs for reader in spec.readers}
    foreign = elsewhere(readers, _paths(job))
    own_lines = {line for reader in readers - foreign for line in reader.route}
    return {line for reader in foreign for line in reader.route} - own_lines


def _with_lines(given: Spec, read: Spec) -> Spec:
    """TensorFlow's objects do not know where they were written, but the spec that was read does."""
    written = {(entry.section, entry.key): entry for entry in read.entries}

    def placed(entry: Entry) -> Entry:
        twin = written.get((entry.section, entry.key), entry)
        return twin if twin == entry else replace(entry, line=twin.line, defined_at=twin.defined_at)

    return given.having(map(placed, given.entries))


def _with_only(chosen: ScriptSpec, keys: KeyFilter | None) -> ScriptSpec:
    if not keys:
        return chosen
    entries = chosen.spec.entries
    for pattern in keys.unmatched(entry.key for entry in entries):
        raise UsageError(f"--keys: no key of the spec matches '{pattern}'. Name those to check.")
    return replace(chosen, spec=chosen.spec.having(entry for entry in entries if keys(entry.key)))


def _paths(job: Job) -> list[str]:
    return [file.name for file in job.files[:_PATHS_COMPARED]]


def _unused_settings(script: Script, chosen: ScriptSpec | None) -> list[str]:
    used = chosen.used_settings if chosen else ()
    source = script.source.replace("-", "_")
    return [
        f"--set {name} does nothing: {script.path or 'the spec'} has no such name."
        for name in script.settings
        if name not in used and not all(word in source for word in re.findall(r"\w+", name))
    ]


def _point_to_cells(job: Job, script: Script, lines: list[int | None]) -> None:
    if notebook.is_notebook(script.path or ""):
        for line in sorted(set(filter(None, lines))):
            job.notify(f"In the notebook, line {line} is {notebook.place(script.source, line)}.")
