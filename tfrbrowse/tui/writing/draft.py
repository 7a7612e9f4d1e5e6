"""What a dialog has been told so far, and the `convert` that this amounts to. No widgets here."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.display.values import counted
from tfrbrowse.errors import UsageError
from tfrbrowse.formats import registry
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.formats.registry import Format
from tfrbrowse.operations.convert import Convert
from tfrbrowse.options import Option
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.output.export import Export
from tfrbrowse.pipeline.output.preview import MOST_RECORDS
from tfrbrowse.pipeline.output.splits import PLACEHOLDER
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.tui.form import Typed, as_given, as_typed
from tfrbrowse.tui.model.state import State

#: The name under which a form offers the scopes, as if they were one more option.
SCOPE = "scope"
ALL_RECORDS = "all"
_COMPRESSED_ENDINGS = {"gzip": ".gz", "zlib": ".zz"}
_ENDING = re.compile(r"(\.[a-z]\w{0,11})?(\.(gz|zz))?$", re.IGNORECASE)


class RecordScope(NamedTuple):
    """Which records to write."""

    selection: Selection
    #: The first few of them, for a preview.
    first_numbers: Sequence[int]
    #: Whether writing them makes use of the user's selection, which then need not be saved.
    uses_selected: bool = False


def input_stem(dataset: Dataset) -> str:
    """A start for the name of an output: train, for data/train-00000-of-00004.gz."""
    name = dataset.paths[0].rstrip("/").rpartition("/")[2]
    return re.sub(r"[^\w-]+", "_", re.split(r"[.@*?]|-\d+-of-", name)[0]).strip("_-") or "records"


def is_format_option(name: str) -> bool:
    """Whether only some formats can be written with this option."""
    return any(format.takes(name, writing=True) for format in registry.FORMATS.values())


class ConvertDraft:
    def __init__(self, state: State, output: str) -> None:
        """It starts with the options that the table is shown with, and with all records."""
        self._state = state
        self._dataset = state.dataset
        #: By their names in `convert`, as the fields hold them.
        self.values: dict[str, Typed] = {SCOPE: ALL_RECORDS, "to": "tfrecord"}
        self.force = False
        #: What the readers said of the files, if these are read with other options now.
        self.notices: list[str] = []
        self.update(
            **state.dataset.options.changed(),
            skip_damaged=state.initial_selection.skip_damaged,
            temp_dir=state.initial_selection.temp_dir,
            output=output,
        )
        self._table_edits = Edits()
        self.catch_up()

    def catch_up(self) -> None:
        """Takes in the table's edits and selection as they are now."""
        state = self._state
        if state.edits != self._table_edits:
            self._table_edits = state.edits
            self.update(**{name: state.edits.value(name) for name in Edits.options()})
        self.scopes = _scopes(state)
        self._selected = str(state.selected)
        if self.values[SCOPE] not in self.scopes:
            self.values[SCOPE] = ALL_RECORDS

    @property
    def output(self) -> str:
        return str(self.values["output"])

    @property
    def format(self) -> Format:
        return registry.FORMATS[str(self.values["to"])]

    @property
    def scope(self) -> RecordScope:
        return self.scopes[str(self.values[SCOPE])]

    @property
    def scope_option(self) -> Option:
        choices = list(self.scopes)
        return Option(
            "choice", None, "Which to write.", ("--records",), choices=choices, name=SCOPE
        )

    def applies(self, name: str) -> bool:
        """Whether the formats that are read and written have a use for an option."""
        if name in ReadOptions.options():
            formats = {source.format for source in self._state.dataset.sources}
            return any(registry.FORMATS[format].takes(name, writing=False) for format in formats)
        return not is_format_option(name) or self.format.takes(name, writing=True)

    def update(self, **options: object) -> None:
        for name, value in options.items():
            self.set(name, as_typed(value))

    def add(self, **options: object) -> None:
        """An option that repeats or joins keeps the value that it had as well."""
        given, declared = self._given(), Convert.options()
        for name, value in options.items():
            if name in given and (declared[name].join or declared[name].kind == "many"):
                value = [*_listed(given[name]), *_listed(value)]
            self.update(**{name: _joined(declared[name], value)})

    def set(self, name: str, value: Typed) -> None:
        """The file's name, its format and its compression are kept in step."""
        before = self.values.get(name)
        self.values[name] = value
        if value == before:
            return
        if name == "output":
            told = registry.by_extension(self.output, writing=True)
            if told and self.format.usual_ending not in told.extensions:
                self.values["to"] = told.name
            self.values["compression"] = Export(self.output).compression
            self.force = False
        elif name in ("to", "compression"):
            compression = str(self.values["compression"]) if self.applies("compression") else ""
            stem = _ENDING.sub("", self.output, count=1)
            self.set("output", stem + self.format.ending + _COMPRESSED_ENDINGS.get(compression, ""))
        elif name == "split_into":
            old, new = (
                ("-edited.", f"-{PLACEHOLDER}.") if value else (f"-{PLACEHOLDER}.", "-edited.")
            )
            self.set("output", self.output.replace(old, new))

    def edits(self) -> Edits:
        given = self._given()
        return Edits.build(**{name: given[name] for name in Edits.options() if name in given})

    def request(self) -> Convert:
        if self.output.strip() in ("", "-"):
            raise UsageError("Name the file to write.")
        given, scope = self._given(), self.scope.selection
        # The name already tells these.
        given.pop("compression", None)
        if registry.by_extension(self.output.strip(), writing=True) is self.format:
            del given["to"]
        if "sort" in given or "shuffle" in given:
            scope = scope.replacing(sort=None, descending=False, shuffle=False)
        for name, value in scope.changed().items():
            if name in given and Convert.options()[name].join:
                given[name] = [value, given[name]]
        given["patch"] = self._state.corrections.path_for_jobs()
        job = replace(self._state.stored_job(), selection=scope)
        unset = dict.fromkeys(ReadOptions.options())
        return Convert.of(job, force=self.force, **unset | self._state.view.changed() | given)

    def job(self, request: Convert) -> Job:
        browsed = self._state.dataset
        if request.read == browsed.options:
            self._dataset, self.notices = browsed, []
        elif request.read != self._dataset.options:
            self.notices = []
            self._dataset = browsed.reread(request.read, self.notices.append)
        job = self._state.stored_job()
        return replace(job, dataset=self._dataset, selection=request.selection)

    def written(self) -> None:
        """A selection that has been used need not hold up quitting."""
        self.force = False
        if self.scope.uses_selected:
            self._state.kept = self._selected

    def _given(self) -> dict[str, object]:
        """The options that are filled in, less those that the output's format does not take."""
        options = Convert.options()
        values = {
            name: as_given(options[name], typed)
            for name, typed in self.values.items()
            if name in options and (self.applies(name) or not is_format_option(name))
        }
        return {name: value for name, value in values.items() if value is not None}


def _listed(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _joined(option: Option, value: object) -> object:
    """Only an option that repeats has a field for each of several values."""
    if option.kind == "many":
        return _listed(value)
    return option.join(list(map(str, _listed(value)))) if option.join else value


def _scopes(state: State) -> dict[str, RecordScope]:
    """By their titles. The last is the narrowest that the user has pointed at."""
    scopes = {ALL_RECORDS: RecordScope(Selection(), range(MOST_RECORDS))}
    matches, selected = state.matches, state.selected
    if matches:
        in_table = replace(matches.selection, keys=None)
        scopes["those in the table"] = RecordScope(in_table, _first(matches.numbers))
    if selected:
        others = (number for number in islice(count(), state.known) if number not in selected)
        scopes["all but the selected"] = RecordScope(
            Selection(exclude=str(selected)), _first(others), True
        )
        numbers: Iterable[int] = (number for run in selected for number in run)
        if matches and matches.is_reordered:
            numbers = _first(n for n in matches.numbers if n in selected) or numbers
        title = f"the {counted(selected.count(state.known), 'selected record')}"
        scopes[title] = RecordScope(state.export_selection(), _first(numbers), True)
    elif state.number is not None:
        scopes[f"record {state.number:,}"] = RecordScope(state.export_selection(), [state.number])
    return scopes


def _first(numbers: Iterable[int]) -> list[int]:
    return list(islice(numbers, MOST_RECORDS))
