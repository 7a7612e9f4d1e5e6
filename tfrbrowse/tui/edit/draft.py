"""What the edit dialog has been told so far. No Textual here."""

import re
from dataclasses import replace
from typing import Any

from tfrbrowse.errors import UsageError
from tfrbrowse.operations.convert import Convert
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.splits import PLACEHOLDER
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.tui.export.draft import input_stem
from tfrbrowse.tui.model.state import State

EVERY_RECORD = "all"


class Draft:
    def __init__(self, state: State, **options: Any) -> None:
        """The options of `convert` come on top of the edits that the table already shows."""
        self._state = state
        request = Convert.build(state.dataset.paths, **{"output": "-", **options})
        given, shown = request.selection, state.edits
        #: By their names in `convert`. One that repeats is a list, and may hold blanks.
        self.options: dict[str, Any] = {name: request.value(name) for name in options} | {
            "rename": [*shown.rename, *given.rename],
            "put": [*shown.put, *given.put],
            "drop": ",".join(filter(None, [shown.drop, given.drop])),
            "not_in": list(given.not_in),
        }
        self.scope = EVERY_RECORD
        self.force = False
        self._named = self.options.pop("output", None)

    @property
    def scopes(self) -> dict[str, Selection]:
        state, scopes = self._state, {EVERY_RECORD: Selection()}
        if state.matches:
            scopes["those in the table"] = replace(state.matches.selection, keys=None)
        if state.selected:
            scopes["the selected"] = state.export_selection()
            scopes["all but the selected"] = Selection(exclude=str(state.selected))
        return scopes

    @property
    def output(self) -> str:
        """Until the user names one, it follows the input and the splits."""
        if self._named is not None:
            return self._named
        dataset = self._state.dataset
        ending = PLACEHOLDER if self.options.get("split_into") else "edited"
        return f"{input_stem(dataset)}-{ending}.tfrecord" + ".gz" * dataset.paths[0].endswith(".gz")

    def set(self, name: str, value: Any) -> None:
        before = self.output
        if name != "output":
            self.options[name] = value
        elif value != before:
            self._named = value
        self.force &= self.output == before

    def written(self) -> None:
        """A selection that has been used need not hold up quitting."""
        self.force = False
        if self.scope.endswith("the selected"):
            self._state.kept = str(self._state.selected)

    def edits(self) -> Edits:
        given = self._given()
        return Edits(**{name: given[name] for name in vars(Edits()) if name in given})

    def request(self) -> Convert:
        if self.output.strip() in ("", "-"):
            raise UsageError("Name the file to write.")
        scope = self.scopes.get(self.scope, Selection())
        scope = replace(scope, skip_damaged=self._state.initial_selection.skip_damaged)
        given = self._given()
        if scope.exclude and "exclude" in given:
            given["exclude"] = f"{scope.exclude},{given['exclude']}"
        if given.keys() & {"sort", "shuffle"}:
            scope = replace(scope, sort=None, descending=False, shuffle=False)
        job = replace(self._state.stored_job(), selection=replace(scope, **vars(Edits())))
        return Convert.of(job, output=self.output.strip(), force=self.force, **given)

    def job(self, request: Convert) -> Job:
        return replace(self._state.stored_job(), selection=request.selection)

    def _given(self) -> dict[str, Any]:
        given: dict[str, Any] = {}
        for name, value in self.options.items():
            if isinstance(value, list):
                value = [one.strip() for one in value if one.strip()]
            if value := value.strip() if isinstance(value, str) else value:
                given[name] = int(value) if name == "seed" else value
        where = self.scopes.get(self.scope, Selection()).where
        expressions = " ".join([*given.get("put", ()), given.get("sort", ""), where or ""])
        if self._state.view.vocab and re.search(r"\b(text|tokenize)\s*\(", expressions):
            given.setdefault("vocab", self._state.view.vocab)
        return given
