"""The functions of TensorFlow Ranking that parse ranking lists."""

from typing import Any

from tfrbrowse.codec.spec import EIE, ELWC, SEQUENCE, Ranking
from tfrbrowse.specs.reading.evaluating.call_state import CallState
from tfrbrowse.specs.reading.libraries.tensorflow import opened_by
from tfrbrowse.specs.reading.values import ABSENT, Arguments, Parse, Unknown

_LAYOUT_OF_CONSTANT = {"ELWC": ELWC, "EIE": EIE, "SEQ": SEQUENCE}
_SPECS = ("context_feature_spec", "example_feature_spec")
_PARSER = ("serialized", "list_size", *_SPECS)
#: For each function: the layout that it reads, unless it takes one, and its parameters.
FUNCTIONS: dict[str, tuple[str | None, tuple[str, ...]]] = {
    "parse_from_example_list": (ELWC, _PARSER),
    "parse_from_example_in_example": (EIE, _PARSER),
    "parse_from_sequence_example": (SEQUENCE, _PARSER),
    "make_parsing_fn": (None, ("data_format", "list_size", *_SPECS)),
    "build_ranking_dataset": (
        None,
        ("file_pattern", "data_format", "batch_size", *_SPECS, "list_size"),
    ),
    "read_batched_sequence_example_dataset": (
        SEQUENCE,
        ("file_pattern", "batch_size", "list_size", *_SPECS, "reader", "reader_args"),
    ),
}


def call(reader: CallState, path: str, given: Arguments) -> Any:
    """ABSENT if it is not one of these functions."""
    if (name := path.rpartition(".")[2]) not in FUNCTIONS:
        return ABSENT
    layout, parameters = FUNCTIONS[name]

    def argument(name: str) -> Any:
        return given.get(parameters.index(name) if name in parameters else None, name, None)

    records = None
    if "file_pattern" in parameters:
        opening = map(argument, ("file_pattern", "reader", "reader_args"))
        records = opened_by(reader, given.node, *opening)
    ranking = Ranking(layout or _layout(argument("data_format"), given), argument("list_size"))
    context, items = map(argument, _SPECS)
    reader.note_parse(given.node, Parse(context, items, True, ranking), records)
    return Unknown(given.node, is_harmless=True)


def _layout(data_format: Any, given: Arguments) -> Any:
    """One of the three layouts, or else an unknown value."""
    if isinstance(data_format, Unknown):
        return _LAYOUT_OF_CONSTANT.get(data_format.path.rpartition(".")[2], data_format)
    if data_format in _LAYOUT_OF_CONSTANT.values():
        return data_format
    return Unknown(given.node, fault="its data_format is none of tfr.data.ELWC, EIE and SEQ")
