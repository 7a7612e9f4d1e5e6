"""JSON Lines in, ours and ordinary ones. A first pass over every line settles each key's type."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import FirstPass, Opening, around_faults, tell_of_empty
from tfrbrowse.formats.common.text_blocks import TextBlock, blocks
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.jsonl.array import STARTS_ARRAY, item_blocks
from tfrbrowse.formats.jsonl.flat import flat_table
from tfrbrowse.formats.jsonl.lines import Parsed, parse_lines
from tfrbrowse.formats.objects.inference import Inference, Plan, without_gc
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.storage.locations.files import InputFile
from tfrbrowse.storage.tfrecord.scanning import Damage


class JsonReader(Reader):
    def __init__(self, files: Sequence[InputFile], options: ReadOptions, notify: Notify) -> None:
        super().__init__(files, options, notify)
        self._plan = Plan(Types.parse(options.types))
        self._first_pass = FirstPass(self._make_plan(files))

    def parts(self, file: InputFile) -> Iterator[Part]:
        yield from self._first_pass.waiting()
        for block in self._blocks(file):
            yield Part(block.stored_bytes, partial(_load, self._plan, block))

    def opening(self, file: InputFile) -> Reader:
        return Opening(partial(self._first_lines, file))

    def _first_lines(self, file: InputFile) -> Iterator[Chunk | Damage]:
        inference = Inference(self._plan.types, is_json=True)
        for block in islice(self._blocks(file, small=True), 1):
            for _ in inference.passes():
                _infer_from(block, file.name, inference)
            yield from _load(inference.plan(lambda message: None), block)

    def _blocks(self, file: InputFile, small: bool = False) -> Iterator[TextBlock]:
        read = partial(blocks, file, self.options.encoding, self.notify, small=small)
        # An array may be one line of any length, so it is cut anywhere.
        start = next(read(whole_rows=len), None)
        is_array = start is not None and STARTS_ARRAY.match(start.data)
        return item_blocks(read(whole_rows=len)) if is_array else read()

    def _make_plan(self, files: Sequence[InputFile]) -> Iterator[None]:
        types = self._plan.types
        inference = Inference(types, is_json=True)
        with_rows = set()
        for _ in inference.passes():
            for file in files:
                for block in self._blocks(file):
                    if block.damage or not block.data.isspace():
                        with_rows.add(file)
                    _infer_from(block, file.name, inference)
                    yield
        tell_of_empty([file for file in files if file not in with_rows], self.notify)
        if inference.names:
            types.check(inference.names)
        self._plan = inference.plan(self.notify)
        self.groups = self._plan.groups
        if self.groups.keys() >= {"images", "annotations", "categories"}:
            self.notify(f"{files[0].name} looks like COCO. For its pictures, give --from coco.")


def _parsed(block: TextBlock, plan: Plan) -> Parsed:
    table = flat_table(block, plan)
    return parse_lines(block) if table is None else Parsed(table, block.numbers, {})


@without_gc()
def _infer_from(block: TextBlock, file_name: str, inference: Inference) -> None:
    objects, lines, _ = _parsed(block, inference.so_far)
    inference.add(objects, lambda row: f"{file_name}:{lines[row]}")


@without_gc()
def _load(plan: Plan, block: TextBlock) -> list[Chunk | Damage]:
    objects, lines, unparsed = _parsed(block, plan)
    batch, faults = plan.batch(objects)
    return [*around_faults(batch, faults | unparsed, lines), *block.damage]
