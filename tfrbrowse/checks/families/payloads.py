"""Payloads whose checksums are right, but which are no Example among others that are."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from tfrbrowse.checks.check import PARTLY, Check, Mark, Subject
from tfrbrowse.checks.integrity import OTHER_PAYLOADS, are_exceptions, foreign_payloads
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding
from tfrbrowse.summaries.summary import Summary
from tfrbrowse.summaries.view import View


class Payloads(Check):
    def look(self, view: View) -> Iterator[Mark]:
        rows, causes, _ = foreign_payloads(view.chunk)
        if rows:
            yield Mark(OTHER_PAYLOADS, (), rows, causes[0])

    def findings(self, subject: Subject, summary: Summary, marked: Any) -> Iterator[Finding]:
        for one in marked:
            cause = f"{counted(one.count, 'payload')} of another kind than Example"
            if are_exceptions(one.count, summary.records):
                yield replace(one, cause=cause)
            elif self.is_audit:
                # Where some are Examples, these are not what the data is meant to hold.
                kind = replace(PARTLY, why="Only their checksums and repeats were checked.")
                is_all = one.count == summary.records
                yield Finding(kind, (), cause) if is_all else replace(one, cause=cause)
