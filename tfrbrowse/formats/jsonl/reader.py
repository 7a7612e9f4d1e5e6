"""JSON Lines in, ours and ordinary ones. A first pass over every line settles each key's type."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice

from tfrbrowse.codec.building import batch_of
from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.formats.common.given_types import Types
from tfrbrowse.formats.common.reading import FirstPass, Opening, around_faults, tell_of_empty
from tfrbrowse.formats.common.text_blocks import Block, blocks
from tfrbrowse.formats.contract import Notify, Part, Reader
from tfrbrowse.formats.jsonl.array import STARTS_ARRAY, ArrayBlock, item_blocks
from tfrbrowse.formats.jsonl.flat import flat_columns
from tfrbrowse.formats.jsonl.lines import parse_lines
from tfrbrowse.formats.objects.inference import Inference, Plan, without_gc
from tfrbrowse.formats.options import ReadOptions
from tfrbrowse.records.record import FeatureKey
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
        types = self._plan.types
        inference = Inference(types, is_json=True)
        for block in islice(self._blocks(file, small=True), 1):
            for _ in inference.passes():
                _infer_from(block, file.name, inference, types)
            yield from _load(inference.plan(lambda message: None), block)

    def _blocks(self, file: InputFile, small: bool = False) -> Iterator[Block]:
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
                    _infer_from(block, file.name, inference, types)
                    yield
        tell_of_empty([file for file in files if file not in with_rows], self.notify)
        if inference.names:
            types.check(inference.names)
        self._plan = inference.plan(self.notify)
        self.groups = self._plan.groups
        if self.groups.keys() >= {"images", "annotations", "categories"}:
            self.notify(f"{files[0].name} looks like COCO. For its pictures, give --from coco.")


@without_gc()
def _infer_from(block: Block, file_name: str, inference: Inference, types: Types) -> None:
    def where(lines: Sequence[int], row: int) -> str:
        return f"{file_name}:{block.line_in_file(lines[row])}"

    # A value that does not fit --types makes its line damage, which takes a closer look.
    flat = flat_columns(block) or {}
    if flat and all(cells.fits(types.of(name)) for name, cells in flat.items()):
        for name, cells in flat.items():
            inference.add_cells(FeatureKey("context", name), cells, partial(where, block.numbers))
    else:
        parsed = parse_lines(block)
        inference.add(parsed.objects, partial(where, parsed.lines))


@without_gc()
def _load(plan: Plan, block: Block) -> list[Chunk | Damage]:
    items = _load_flat(plan, block)
    if items is None:
        parsed = parse_lines(block)
        items = around_faults(*plan.batch(parsed.objects), parsed.lines, parsed.damage)
    return list(map(block.placed, items)) if isinstance(block, ArrayBlock) else items


def _load_flat(plan: Plan, block: Block) -> list[Chunk | Damage] | None:
    flat = None if plan.stepped else flat_columns(block)
    if not flat:
        return None
    columns = {}
    for name, cells in flat.items():
        column = cells.column(plan.dtypes.get(FeatureKey("context", name), {}))
        if column is None:
            return None
        columns[name] = column
    return [Chunk(batch_of(len(block.numbers), columns), lines=block.numbers)]
