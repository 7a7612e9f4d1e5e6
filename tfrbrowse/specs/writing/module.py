"""Writes a Python module that parses a dataset. `load_dataset` runs the very same text."""

import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from tfrbrowse.codec.spec import FIXED, RAGGED, Entry, FeatureSpec, Spec
from tfrbrowse.description.decoding import Decoding
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.records.keys import KeyFilter, nearest_key
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.records.schema import FeatureSchema, Schema
from tfrbrowse.specs.judging.repairs import SpecAndData, fitting
from tfrbrowse.specs.writing.decode_steps import Decoders
from tfrbrowse.specs.writing.source_text import code, list_source, spec_source

SHUFFLE_BUFFER = 10_000


class NothingToParse(DataError):
    def __init__(self, cause: str, advice: str) -> None:
        super().__init__(cause, advice)
        self.cause = cause

    def __str__(self) -> str:
        return " ".join(self.args)


@dataclass(frozen=True)
class Shaping:
    """What the parse function returns. Each field is the option of the same name."""

    label: str | None = None
    stack: str | None = None
    resize: tuple[int, int] | None = None
    scale: bool = False
    decode: bool = True


@dataclass(frozen=True)
class Blueprint:
    """All that is known of the data that a module is written for."""

    schema: Schema
    #: What the schema rests on, in words such as "all 100 records".
    basis: str
    #: The name of each file, with its compression_type.
    files: Sequence[tuple[str, str]]
    decodings: Mapping[FeatureKey, Decoding] = field(default_factory=dict)
    #: For keys of numbers, how the values of a record or a step are arranged. -1 varies.
    shapes: Mapping[FeatureKey, tuple[int, ...]] = field(default_factory=dict)


def inferred_spec(schema: Schema, shapes: Mapping[FeatureKey, tuple[int, ...]]) -> Spec:
    """Every key but those of mixed dtype, which no spec can read."""
    evidence = SpecAndData(Spec((), schema.kind == "sequence_example"), schema)
    entries = []
    for key, facts in schema.items():
        if facts.dtype != "mixed":
            dtype = next(filter(None, facts.dtypes), None) or "bytes"
            is_everywhere = evidence.is_everywhere(facts)
            shaped = _with_shape(shapes.get(key), facts)
            feature = fitting(
                facts, is_everywhere, key.section, evidence.spec.is_sequence, dtype, shaped
            )
            entries.append(Entry(key.section, key.name, feature))
    return evidence.spec.having(entries)


def _with_shape(shape: tuple[int, ...] | None, facts: FeatureSchema) -> FeatureSpec | None:
    """A feature of that shape, for `fitting` to keep if the lengths in the data allow it."""
    if not shape or not facts.lengths or -1 in shape[1:] or 0 in shape:
        return None
    first, *item = shape
    if first == -1 and facts.lengths.low == facts.lengths.high:
        first = facts.lengths.high // math.prod(item)
    return FeatureSpec(FIXED, {"shape": [first, *item]})


def caveats(schema: Schema) -> Iterator[str]:
    """Where the inferred spec gives something other than what is stored."""
    for key, facts in schema.items():
        if facts.dtype == "mixed":
            yield f"{code(key.name)} is left out: its type varies, so no spec can read it."
    if schema.kind != "other" and (others := schema.kinds["other"]):
        yield (
            f"Parsing may fail on {counted(others, 'record')} that no spec reads. "
            "`tfrbrowse verify` lists them."
        )
    filled = [entry for entry in inferred_spec(schema, {}).entries if entry.feature.has_default]
    if filled:
        more = f" and {counted(len(filled) - 1, 'other key')}" if len(filled) > 1 else ""
        yield f'Some records lack {code(filled[0].key)}{more}; they get a default: -1, 0.0 or "".'


def module_source(blueprint: Blueprint, shaping: Shaping) -> str:
    return "\n".join(_Module(blueprint, shaping).lines()) + "\n"


def parser_source(blueprint: Blueprint) -> str:
    """Only the spec and the parse function."""
    lines = _Module(blueprint, Shaping()).parser()
    return "\n".join(["import tensorflow as tf\n", *lines]) + "\n"


class _Module:
    def __init__(self, blueprint: Blueprint, shaping: Shaping) -> None:
        schema = blueprint.schema
        if schema.kind == "other":
            raise NothingToParse(
                "These records are not Examples or SequenceExamples, so no spec parses them.",
                "`tfrbrowse cat --to tree` shows what they are.",
            )
        self._blueprint = blueprint
        spec = inferred_spec(schema, blueprint.shapes)
        if not spec.entries:
            what = "no keys that a spec can read" if schema.sampled else "no records"
            raise NothingToParse(
                f"There are {what}, so there is no spec to write.", "Check the path."
            )
        self._label = self._named(spec, shaping.label) if shaping.label is not None else None
        self._stacked = self._matching(spec, shaping.stack) if shaping.stack else []
        if self._stacked:
            spec = spec.having(e for e in spec.entries if e in self._stacked or e is self._label)
        self._spec = spec
        self._decoders = Decoders(
            spec,
            schema,
            blueprint.decodings if shaping.decode else {},
            shaping.resize,
            shaping.scale,
        )
        self._is_padded = self._decoders.varies or any(
            entry.feature.kind != FIXED for entry in spec.entries
        )
        #: Parsing a whole batch is many times faster, where nothing needs one record at a time.
        self._is_batched = not (self._is_padded or self._decoders.lines or spec.is_sequence)

    def lines(self) -> Iterator[str]:
        names, compressions = zip(*self._blueprint.files, strict=True)
        yield f'"""A tf.data pipeline, written by tfrbrowse from {self._blueprint.basis}."""\n'
        yield "import tensorflow as tf\n"
        # TensorFlow takes a name that is not UTF-8 only as bytes.
        is_text = not re.search("[\udc80-\udcff]", "".join(names))
        yield f"FILES = {list_source(names) if is_text else code(list(map(os.fsencode, names)))}"
        is_uniform = len(set(compressions)) == 1
        yield f"COMPRESSION = {code(compressions[0] if is_uniform else list(compressions))}\n"
        yield from self.parser()
        yield _READ if is_uniform else _READ_MIXED
        yield _LOAD
        yield from (f"    {line}" for line in self._batch())
        yield _END

    def parser(self) -> Iterator[str]:
        yield from (f"# {note}" for note in caveats(self._blueprint.schema))
        yield spec_source(self._spec, upper=True).rstrip()
        if self._stacked:
            yield f"STACKED = {list_source([entry.key for entry in self._stacked])}"
        yield from (f"\n\n{helper}" for helper in self._decoders.helpers)
        yield "\n\ndef parse(record):"
        yield from (f"    {line}".rstrip() for line in self._parse())

    def _parse(self) -> Iterator[str]:
        spec = self._spec
        if spec.is_sequence:
            yield "context, sequence = tf.io.parse_single_sequence_example("
            yield "    record, CONTEXT_FEATURES, SEQUENCE_FEATURES"
            yield ")"
        elif self._is_batched:
            yield '"""Takes one record, or a batch of them."""'
            yield "example = tf.io.parse_example(record, FEATURES)"
        else:
            yield "example = tf.io.parse_single_example(record, FEATURES)"
        for entry in spec.entries:
            if entry.feature.kind == RAGGED and entry.section == "sequence":
                place = self._decoders.place(entry)
                yield f"{place} = {place}.to_tensor()  # Pads the steps to one length."
        yield from self._decoders.lines
        inputs = "context, sequence" if spec.is_sequence else "example"
        if self._stacked:
            inputs = "features"
            yield from self._stack()
        if self._label is None:
            yield f"return {inputs}"
            return
        owner = self._decoders.owner(self._label)
        label = f"{owner}.pop({code(self._label.key)})"
        if self._stacked and self._label.feature.dtype == "int64":
            label = f"tf.cast({label}, tf.int32)"
        yield f"label = {label}"
        yield f"return {f'({inputs})' if ',' in inputs else inputs}, label"

    def _stack(self) -> Iterator[str]:
        owner = self._decoders.owner(self._stacked[0])
        yield f"columns = [tf.cast({owner}[key], tf.float32) for key in STACKED]"
        if not any(entry.feature.shape for entry in self._stacked):
            yield "features = tf.stack(columns, axis=-1)"
        else:
            yield "rows = tf.concat([tf.shape(record), [-1]], axis=0)"
            yield "features = tf.concat([tf.reshape(column, rows) for column in columns], axis=-1)"
            width = sum(entry.feature.size for entry in self._stacked)
            yield f"features = tf.ensure_shape(features, record.shape + [{width}])"

    def _batch(self) -> Iterator[str]:
        parsing = "dataset = dataset.map(parse, num_parallel_calls=tf.data.AUTOTUNE)"
        method = "padded_batch" if self._is_padded else "batch"
        batching = ["if batch_size:", f"    dataset = dataset.{method}(batch_size)"]
        yield from [*batching, parsing] if self._is_batched else [parsing, *batching]

    def _named(self, spec: Spec, name: str) -> Entry:
        for entry in spec.entries:
            if entry.key == name:
                return entry
        raise UsageError(f"There is no key '{name}' to be the label. {_advice(name, spec)}")

    def _matching(self, spec: Spec, patterns: str) -> list[Entry]:
        wanted = KeyFilter.parse(patterns)
        for pattern in wanted.unmatched(entry.key for entry in spec.entries):
            advice = _advice(re.sub(r"[*?]", "", pattern), spec)
            raise UsageError(f"No key to stack matches '{pattern}'. {advice}")
        entries = [e for e in spec.entries if wanted(e.key) and e is not self._label]
        for entry in entries:
            if entry.feature.kind != FIXED or entry.feature.dtype == "bytes":
                fault = "holds bytes" if entry.feature.dtype == "bytes" else "varies in length"
                raise UsageError(
                    f"'{entry.key}' {fault}, so it cannot be stacked. Narrow the glob."
                )
        if not entries:
            raise UsageError(f"Only the label matches '{patterns}'. Name the keys to stack.")
        return entries


def _advice(name: str, spec: Spec) -> str:
    nearest = nearest_key(name, (entry.key for entry in spec.entries))
    return f"Did you mean '{nearest}'?" if nearest else "`tfrbrowse schema` lists the keys."


_READ = """

def read(shuffle=False, seed=None):
    files = tf.data.Dataset.from_tensor_slices(FILES)
    if shuffle:
        files = files.shuffle(len(FILES), seed=seed)
    readers = min(len(FILES), 8) if shuffle else None
    return tf.data.TFRecordDataset(files, COMPRESSION, num_parallel_reads=readers)"""
_READ_MIXED = """

def read(shuffle=False, seed=None):
    files = tf.data.Dataset.from_tensor_slices((FILES, COMPRESSION))
    if shuffle:
        files = files.shuffle(len(FILES), seed=seed)
    return files.interleave(tf.data.TFRecordDataset, cycle_length=8 if shuffle else 1)"""
_LOAD = f'''

def load(batch_size=32, shuffle={SHUFFLE_BUFFER:_}, seed=None):
    """`shuffle` is the size of the shuffle buffer; 0 keeps the records in order."""
    dataset = read(bool(shuffle), seed)
    if shuffle:
        dataset = dataset.shuffle(shuffle, seed=seed)'''
_END = """    return dataset.prefetch(tf.data.AUTOTUNE)


if __name__ == "__main__":
    for batch in load().take(1):
        print(tf.nest.map_structure(tf.TensorSpec.from_tensor, batch))"""
