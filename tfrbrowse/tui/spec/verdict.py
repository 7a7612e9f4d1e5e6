"""What the workbench says beside the editor."""

from collections.abc import Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from tfrbrowse.codec.tensorflow.parsing import Shown
from tfrbrowse.display.safe import safe
from tfrbrowse.display.values import counted
from tfrbrowse.specs.checking import Outcome
from tfrbrowse.specs.judging.report import Problem, TensorRow, tensor_row

_GOOD, _BAD, _ODD = "bold $text-success", "bold $text-error", "bold $text-warning"
_MUTED, _KEY = "$text-muted", "bold $text-accent"
_MOST_PROBLEMS = 40


def headline(outcome: Outcome, is_final: bool) -> Content | None:
    if outcome.error:
        return Content.styled("✗ The spec cannot be read", _BAD)
    if outcome.suggested:
        return Content.styled(f"? The spec needs {counted(len(outcome.suggested), 'value')}", _ODD)
    if outcome.review is None:
        return None
    report = outcome.review.report
    mark, style = ("✗", _BAD) if not report else ("!", _ODD) if report.warnings else ("✓", _GOOD)
    if report.verdict == "unknown":
        mark, style = "?", _ODD
    so_far = "" if is_final or report.verdict == "invalid" else " so far"
    return Content.assemble((f"{mark} {report.headline}", style), (so_far, _MUTED))


def badge(outcome: Outcome, is_final: bool) -> str:
    if outcome.review is None:
        return "spec: not checked"
    if problems := problems_of(outcome):
        return f"spec: {counted(len(problems), 'problem')}"
    report = outcome.review.report
    if not report:
        return "spec: no records"
    if report.warnings:
        keys = ", ".join(warning.title for warning in report.warnings)
        return f"spec: {counted(len(report.warnings), 'warning')} ({safe(keys, 24)})"
    return "spec: ok" if is_final else "spec: ok so far"


def marks(outcome: Outcome) -> dict[int, str]:
    report = outcome.review.report if outcome.review else None
    warnings = [warning.line for warning in report.warnings] if report else []
    warnings += outcome.chosen.needs.values() if outcome.chosen else ()
    errors = [problem.line for problem in problems_of(outcome)]
    errors.append(outcome.error.line if outcome.error else None)
    return {
        line: severity
        for severity, lines in (("warning", warnings), ("error", errors))
        for line in lines
        if line
    }


def problems_of(outcome: Outcome) -> list[Problem]:
    found = outcome.review.report.problems if outcome.review else []
    return [outcome.ran.problem, *found] if outcome.ran and outcome.ran.problem else found


def details(outcome: Outcome, is_final: bool, damaged: int) -> Content:
    return Content("\n\n").join(list(_paragraphs(outcome, is_final, damaged)))


def _paragraphs(outcome: Outcome, is_final: bool, damaged: int) -> Iterator[Content]:
    if ran := outcome.ran:
        mark, style = ("✓", _GOOD) if ran.ok else ("?", _ODD) if ran.is_unknown else ("✗", _BAD)
        said = safe(" ".join([*ran.notes, ran.advice]).strip())
        yield Content.assemble((f"{mark} {ran.headline}", style), f"\n{said}".rstrip())
        if ran.problem:
            yield _problem(ran.problem, style)
    if outcome.error:
        yield Content(safe(str(outcome.error)))
    for name, value in outcome.suggested.items():
        hint = "" if value is None else f" The data suggests {value}."
        said = f" is known only when the code runs.{hint} "
        yield Content.assemble((safe(name, 60), _ODD), said, ("ctrl+g", _KEY), " gives it.")
    if outcome.review:
        report = outcome.review.report
        listed = [(problem, _BAD) for problem in report.problems] + [
            (warning, _ODD) for warning in report.warnings
        ]
        yield from (_problem(*pair) for pair in listed[:_MOST_PROBLEMS])
        if len(listed) > _MOST_PROBLEMS:
            yield Content.styled(f"…and {len(listed) - _MOST_PROBLEMS:,} more.", _MUTED)
        if report.fixed_spec:
            where = "every record" if is_final else "these records"
            yield Content.assemble(
                ("ctrl+f", _KEY), (f" applies a fix that parses {where}.", _MUTED)
            )
    if damaged:
        yield Content.styled(f"The check left out {counted(damaged, 'damaged span')}.", _ODD)
    if outcome.chosen and len(outcome.specs) > 1:
        said = f"Checking {safe(outcome.chosen.label)}, one of {len(outcome.specs)} specs. "
        yield Content.assemble((said, _MUTED), ("ctrl+l", _KEY), (" takes the next.", _MUTED))
    for notice in outcome.notices(set_with="ctrl+g", run_with="ctrl+t"):
        yield Content.styled(safe(notice, 400), _MUTED)
    if settings := outcome.script.settings:
        given = ", ".join(f"{name} = {value!r}" for name, value in settings.items())
        yield Content.styled(f"With {safe(given, 200)}.", _MUTED)


def _problem(problem: Problem, style: str) -> Content:
    facts = filter(None, [problem.place, problem.extent])
    return Content.assemble(
        (problem.title, style),
        (f"  {' · '.join(facts)}\n", _MUTED),
        f"{problem.cause}\n",
        (problem.fix, "$text-success"),
    )


def tensor_table(title: str, tensors: Sequence[Shown | str]) -> Content:
    """A key in place of a tensor is one that does not parse."""
    rows = [
        TensorRow(safe(tensor, 60), "", "", "")
        if isinstance(tensor, str)
        else tensor_row(tensor, 120)
        for tensor in tensors
    ]
    widths = [min(30, max((cell_len(row[i]) for row in rows), default=0)) for i in range(3)]
    lines = [Content.styled(title, "bold")]
    for row in rows:
        name, dtype, shape = (set_cell_size(row[i], widths[i]) + "  " for i in range(3))
        parsed = (dtype, "$text-accent"), (shape, _MUTED), row.values
        rest = parsed if row.dtype else (("does not parse", "$text-error"),)
        lines.append(Content.assemble((name, "$text-primary"), *rest))
    return Content("\n").join(lines)
