"""Token ids or strings as readable text."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import BinaryIO

from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.description.conventions import names_tokens, positions_key, segment_ids_key
from tfrbrowse.display.safe import safe_lines
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.text import ctrl
from tfrbrowse.formats.text.rendering import TextWork
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.output import Destination

STYLES = ("lines", "ctrl")


@dataclass(frozen=True)
class Writer:
    options: WriteOptions
    #: In the order of their columns. With none, the selected keys that hold ids or strings.
    keys: tuple[str, ...] = ()
    #: What the data must have, as in CTRL's script.
    control_code: str | None = None
    sequence_len: int | None = None

    def write(self, records: Records, destination: Destination) -> int:
        view, style = self.options.view, self.options.style
        if style not in STYLES:
            raise UsageError(f"--style {style} is not one of {', '.join(STYLES)}.")
        if style == "ctrl" and not view.vocab:
            raise UsageError("The style ctrl needs a vocabulary. Give --vocab FILE.")
        if view.vocab:
            # Workers may have been started in another folder.
            if not is_url(view.vocab):
                view = replace(view, vocab=os.path.abspath(os.path.expanduser(view.vocab)))
            self._check_control_code(load_vocabulary(view.vocab or "", style))
        work = TextWork(self._chosen_keys(records), view, self.sequence_len)
        tally: Counter[str] = Counter()
        with destination.open() as stream:
            write = _escaping(stream) if stream.isatty() else stream.write
            for text in (_ctrl_text if style == "ctrl" else _line_text)(records, work, tally):
                write(text)
                stream.flush()
        if tally["absent"]:
            records.notify(f"Left blank: {counted(tally['absent'], 'absent value')}.")
        if tally["padded"]:
            records.notify(
                f"Zeros at the end of {counted(tally['padded'], 'value')} are written as text. "
                "If they are padding, pass --hide-padding."
            )
        if tally["escaped"]:
            escaped = counted(tally["escaped"], "value")
            records.notify(rf"Line breaks or tabs in {escaped} are written as \n, \r or \t.")
        return tally["records"]

    def _check_control_code(self, vocabulary: Vocabulary) -> None:
        code = self.control_code
        if code is not None and code not in vocabulary.tokens:
            alike = [t for t in vocabulary.tokens if t and t[:2].lower() == code[:2].lower()]
            near = nearest_key(code, alike)
            raise DataError(
                f"The control code {code} is not among the {len(vocabulary.tokens):,} tokens of "
                f"{vocabulary.path}. "
                + (f"The nearest is {near}." if near else "Check its spelling.")
            )

    def _chosen_keys(self, records: Records) -> tuple[str, ...]:
        style, has_vocabulary = self.options.style, bool(self.options.view.vocab)
        if self.keys:
            keys = list(self.keys)
        else:
            schema = records.sample_schema()
            keys = _likely_keys(schema, has_vocabulary)
            if style == "ctrl":
                keys = [key for key in keys if key == "output"] or keys
            if len(list(schema.items())) > 1 and (style != "ctrl" or len(keys) == 1):
                records.notify(f"Writing the text of {', '.join(keys)}.")
        if len(keys) > 1 and style == "ctrl":
            names = ", ".join(keys)
            raise UsageError(f"The style ctrl writes one key. Choose one of {names} with -k.")
        return tuple(keys)


def _likely_keys(schema: Schema, has_vocabulary: bool) -> list[str]:
    features = {key.name: feature for key, feature in schema.items()}
    if len(features) == 1:
        return list(features)
    keys = [key for key, feature in features.items() if feature.dtype == "bytes"]
    if has_vocabulary:
        integers = [key for key, feature in features.items() if feature.dtype == "int64"]
        # One number in each record is a label or an id, whatever its name.
        lists = [key for key in integers if (size := features[key].lengths) and size.high > 1]
        integers = lists or integers
        marks = {name for key in integers for name in (segment_ids_key(key), positions_key(key))}
        integers = [key for key in integers if key not in marks]
        keys = [key for key in integers if names_tokens(key)] or integers
    if features and not keys:
        wanted = "token ids" if has_vocabulary else "strings"
        raise UsageError(f"No key holds {wanted}. For token ids, name the key and give --vocab.")
    if schema.sampled and not features:
        raise UsageError("These records have no keys. To read them, use `cat --to tree`.")
    return keys


def _line_text(records: Records, work: TextWork, tally: Counter[str]) -> Iterator[bytes]:
    for places, (text, found) in records.map(work.lines, bulky=True, last_pass=True):
        tally.update(found, records=len(places))
        yield text


def _ctrl_text(records: Records, work: TextWork, tally: Counter[str]) -> Iterator[bytes]:
    joiner = ctrl.Joiner()
    for places, passage in records.map(work.passage, bulky=True, last_pass=True):
        tally["records"] += len(places)
        yield from joiner.add(passage) if passage else ()
    yield joiner.end()


def _escaping(terminal: BinaryIO) -> Callable[[bytes], int]:
    decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")

    def write(data: bytes) -> int:
        cells = decoder.decode(data).split("\t")
        return terminal.write("\t".join(map(safe_lines, cells)).encode())

    return write
