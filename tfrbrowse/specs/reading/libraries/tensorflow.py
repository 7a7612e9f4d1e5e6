"""TensorFlow's features, parsers and datasets."""

from dataclasses import replace
from typing import Any

from tfrbrowse.codec.spec import PARTITIONS, SIGNATURES, Call, FeatureSpec, Symbol
from tfrbrowse.codec.tensorflow.guest.steps import ORDERING
from tfrbrowse.specs.reading.evaluating.call_state import CallState
from tfrbrowse.specs.reading.evaluating.effects import is_callback
from tfrbrowse.specs.reading.evaluating.names import DATASET_PARSERS, PARSERS, imported
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.reading.values import (
    ABSENT,
    MORE,
    Arguments,
    Parse,
    Unknown,
    files_in,
    gap_in,
    imported_place,
    readers_of,
    span_of,
)

_ARRAYS = {
    *(f"tf.{name}" for name in ("constant", "zeros", "ones", "fill")),
    *(f"np.{name}" for name in ("array", "zeros", "ones", "full")),
}
#: Where each takes its compression_type, or the options that hold it.
_READERS = {
    "TFRecordDataset": (1, "compression_type"),
    "TFRecordReader": (1, "options"),
    "tf_record_iterator": (1, "options"),
}
_COMPRESSIONS = {"NONE": "", "GZIP": "GZIP", "ZLIB": "ZLIB"}
#: These call their function with each element.
_MAPPING = {"map": "map_func", "flat_map": "map_func", "interleave": "map_func"}
_BATCHING = ("batch", "padded_batch")
_TRANSFORMATIONS = ("map_and_batch", "map_and_batch_with_legacy_function", "parallel_interleave")


def call(reader: CallState, path: str, given: Arguments) -> Any:
    """Models a call of TensorFlow. ABSENT for any other path."""
    root, name, node = path.partition(".")[0], path.rpartition(".")[2], given.node
    if name in DATASET_PARSERS:
        records = None
        if name == "make_batched_features_dataset":
            places = (0, "file_pattern"), (3, "reader"), (5, "reader_args")
            records = opened_by(reader, node, *(given.get(*place, None) for place in places))
        reader.note_parse(node, Parse(given.get(*DATASET_PARSERS[name], None)), records)
        return Unknown(node, is_harmless=True)
    if f"{root}.{name}" in _ARRAYS:
        return Call(Symbol(f"{root}.{name}"), tuple(given.args), given.kwargs)
    if name in SIGNATURES or name in PARSERS:
        if path == f"tf.{name}" and reader.is_in_script:
            reader.old_name = reader.old_name or (node.lineno, path)
        return _feature(reader, name, given) if name in SIGNATURES else _parse(reader, name, given)
    if root != "tf":
        return ABSENT
    if name in PARTITIONS:
        return Call(Symbol(f"tf.io.RaggedFeature.{name}"), tuple(given.args), given.kwargs)
    if name == "function" and is_callback(function := given.get(0, "func", None)):
        return function
    if name == "as_dtype" and isinstance(dtype := given.get(0, "type_value"), str):
        return imported(f"tf.{dtype}", dtype, node)
    if name == "TFRecordOptions":
        return Call(Symbol(path), (given.get(0, "compression_type", ""),))
    if name in _READERS:
        names = given.get(0, "filenames", None)
        compression = _compression(given.get(*_READERS[name], ""))
        opened = FileReader(
            reader.line_of(node),
            compression,
            files_in([names]),
            defined_at=imported_place(span_of(node)),
        )
        names = [*names] if isinstance(names, list | tuple) else [names]
        if names and all(isinstance(file, str) for file in names):
            opened = replace(opened, records=tuple(names))
        reader.readers.append(opened)
        return Unknown(node, is_harmless=True, readers=(opened,))
    if name in _TRANSFORMATIONS:
        return dataset_method(reader, Unknown(node, is_harmless=True), "map", given)
    return ABSENT


def opened_by(reader: CallState, node: Any, files: Any, opener: Any, more: Any) -> Any:
    """The records that a library reads by calling `opener(files, *more)`."""
    arguments = Arguments(node, [files, *reader.listed(more or [], node)])
    return reader.call(opener or Symbol("tf.data.TFRecordDataset"), arguments)


def dataset_method(reader: CallState, dataset: Unknown, method: str, given: Arguments) -> Any:
    """`map` and its like trace their function there and then. ABSENT for any other method."""
    element = Unknown(given.node, is_harmless=True, readers=dataset.readers, files=dataset.files)
    element.is_batched = dataset.is_batched
    reader.batches |= method == "batch" or (method == "padded_batch" and len(given.all) > 1)
    if dataset.readers and method in (*_BATCHING, *ORDERING):
        return replace(element, is_batched=dataset.is_batched or method in _BATCHING)
    function = given.get(0, _MAPPING.get(method, ""), None)
    is_reader = getattr(function, "path", "").rpartition(".")[2] in _READERS
    if method not in _MAPPING or not (is_reader or is_callback(function)):
        return ABSENT
    results: list[Any] = []

    def trace() -> None:
        results.append(reader.call(function, Arguments(given.node, [replace(element)])))

    if dataset.readers:
        trace()
    else:
        # It may be the map of a pool or a table.
        reader.repeatedly(Unknown(given.node, is_effect=True), trace)
    return Unknown(given.node, is_harmless=True, readers=readers_of(results[:1]))


def _feature(reader: CallState, kind: str, given: Arguments) -> FeatureSpec:
    reader.first_feature_line = reader.first_feature_line or reader.line_of(given.node)
    names, args, kwargs = SIGNATURES[kind][0], given.args, given.kwargs
    arguments = dict(zip(names, args, strict=False))
    surplus = (*args[len(names) :], *(arguments[name] for name in arguments if name in kwargs))
    arguments |= kwargs
    if gap := gap_in(args) or kwargs.get(MORE):
        surplus = (gap,)
    for name, value in arguments.items():
        # TensorFlow is the judge of what its own names mean here.
        if isinstance(value, Unknown) and value.path.startswith("tf."):
            arguments[name] = Symbol(value.path)
    return FeatureSpec(kind, arguments, surplus, span_of(given.node))


def _parse(reader: CallState, name: str, given: Arguments) -> Unknown:
    is_sequence = PARSERS[name]
    context = given.get(1, "context_features" if is_sequence else "features", None)
    sequence = given.get(2, "sequence_features", None) if is_sequence else None
    if isinstance(records := given.get(0, "serialized"), Unknown) and "single" not in name:
        records = replace(records, is_batched=False)
    reader.note_parse(given.node, Parse(context, sequence, is_sequence), records)
    return Unknown(given.node, is_harmless=True)


def _compression(value: Any) -> Any:
    """Text, or else an unknown value."""
    if isinstance(value, Call) and value.function.path.endswith("TFRecordOptions"):
        value = value.args[0]
    if isinstance(value, Unknown) and "TFRecordCompressionType." in value.path:
        return _COMPRESSIONS.get(value.path.rpartition(".")[2], value)
    return "" if value is None else value
