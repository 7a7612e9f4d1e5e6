"""Token ids or strings as readable text."""

import codecs
import os
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from tfrbrowse.content.kinds.vocabulary import Vocabulary, load_vocabulary
from tfrbrowse.description.conventions import CTRL_KEY, is_named, names_tokens
from tfrbrowse.description.model import Description
from tfrbrowse.display.safe import safe_lines
from tfrbrowse.display.values import counted
from tfrbrowse.errors import DataError, UsageError
from tfrbrowse.formats.contract import Records, Writer
from tfrbrowse.formats.options import WriteOptions
from tfrbrowse.formats.text import ctrl
from tfrbrowse.formats.text.rendering import TextColumn, TextWork
from tfrbrowse.records.keys import nearest_key
from tfrbrowse.records.schema import Schema
from tfrbrowse.storage.locations.paths import is_url
from tfrbrowse.storage.output import Destination


@dataclass
class TextWriter(Writer):
    options: WriteOptions
    #: In the order of their columns. With none, the selected keys that hold ids or strings.
    keys: tuple[str, ...] = ()
    #: What the data must have, as in CTRL's script.
    control_code: str | None = None
    sequence_len: int | None = None

    def write(self, records: Records, destination: Destination) -> int:
        style = self.options.style
        work = TextWork(self._columns(records), self.options.hide_padding, self.sequence_len)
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

    def _columns(self, records: Records) -> tuple[TextColumn, ...]:
        options = self.options
        # Drawing a sample would hold up the first line, so it is drawn only where it is needed.
        declared = records.dataset.declared(options.view).declarations
        has_vocabularies = any("vocabulary" in said.statements for said in declared)
        needs_sample = has_vocabularies or options.hide_padding or not self.keys
        description = records.description if needs_sample else Description()

        columns = []
        for key in self.keys or self._chosen_keys(records, description):
            path = description[key].vocabulary or options.vocab
            if path:
                # Workers may have been started in another folder.
                path = path if is_url(path) else os.path.abspath(os.path.expanduser(path))
                self._check_control_code(load_vocabulary(path, options.style))
            mask = description.padding_mask_of(description.key(key))
            columns.append(TextColumn(key, path, mask and (mask[0].name, mask[1])))
        if options.style == "ctrl":
            if not (columns[0].vocabulary if columns else options.vocab):
                raise UsageError("The style ctrl needs a vocabulary. Give --vocab FILE.")
            if len(columns) > 1:
                names = ", ".join(column.key for column in columns)
                raise UsageError(f"The style ctrl writes one key. Choose one of {names} with -k.")
        return tuple(columns)

    def _chosen_keys(self, records: Records, description: Description) -> list[str]:
        schema = records.sample_schema()
        all_keys = [key for key, _ in schema.items()]
        if schema.sampled and not all_keys:
            raise UsageError("These records have no keys. To read them, use `cat --to tree`.")
        if len(all_keys) < 2:
            return [key.name for key in all_keys]
        keys = _likely_keys(schema, description, bool(self.options.vocab))
        if self.options.style == "ctrl" and CTRL_KEY in keys:
            keys = [CTRL_KEY]
        if self.options.style != "ctrl" or len(keys) == 1:
            records.notify(f"Writing the text of {', '.join(keys)}.")
        return keys


def _likely_keys(schema: Schema, description: Description, has_vocabulary: bool) -> list[str]:
    """Token ids if there is a vocabulary for them, and otherwise strings."""
    integers = [key for key, feature in schema.items() if feature.dtype == "int64"]
    keys = [key for key in integers if description[key].vocabulary]
    if has_vocabulary:
        # One number in each record is a label or an id.
        lists = [key for key in integers if not description[key].observed.is_single] or integers
        # The user has said that there are tokens, even if the sample is too small to show them.
        keys = (
            [key for key in integers if key in description.tokens]
            or [key for key in lists if names_tokens(key.name)]
            or [key for key in lists if not is_named("not_tokens", key.name)]
            or lists
        )
    elif not keys:
        keys = [key for key, feature in schema.items() if feature.dtype == "bytes"]
        keys = [key for key in keys if description[key].kind in ("text", "json", None)] or keys
    if not keys:
        wanted = "token ids" if has_vocabulary else "strings"
        raise UsageError(f"No key holds {wanted}. For token ids, name the key and give --vocab.")
    return [key.name for key in keys]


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
