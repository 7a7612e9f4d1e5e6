"""Ranking lists out: the data's one group gives the items, and the other keys the context."""

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.codec.items import Items
from tfrbrowse.codec.messages.ranking import GROUP, RankingLists
from tfrbrowse.codec.payloads import Payloads
from tfrbrowse.description.groups import SEQUENCE, Group
from tfrbrowse.description.model import Description
from tfrbrowse.errors import RowError, UsageError
from tfrbrowse.formats.contract import Records
from tfrbrowse.formats.tfrecord.writer import TFRecordWriter
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.output import Destination


class RankingListWriter(TFRecordWriter):
    is_light = releases_gil = False

    def write(self, records: Records, destination: Destination) -> int:
        own = records.dataset.layout
        # Without --to elwc, lists that were edited go back into the layout that they came in.
        if self.options.to == "elwc" or not isinstance(own, RankingLists):
            own = RankingLists()
        self._layout = own
        self._group = _group_of_items(records.description)
        self._known_keys = set(records.description)
        return super().write(records, destination)

    def render(self, chunk: Chunk) -> Payloads:
        if chunk.holds_messages and chunk.layout == self._layout:
            return chunk.chosen
        batch = chunk.batch
        for row in batch.other:
            raise RowError(row, "it has no keys to make a list of. Leave it out with --exclude.")
        columns = {key: column for key, column in batch.columns() if self._is_of_items(key)}
        for key, column in batch.columns():
            if key.section == "sequence" and key not in columns:
                cause = f"'{key.name}' is a feature list outside the group '{self._group.name}'"
                raise RowError(int(column.rows[0]), f"{cause}. Leave it out with --drop.")
        widths = {key: self._group.values_per_item.get(key, 1) for key in columns}
        items = Items.of(batch.size, columns, widths)
        return Payloads.of(self._layout.lists_of(batch, items))

    def _is_of_items(self, key: FeatureKey) -> bool:
        """A key that the sample missed belongs if it is named or stored like those that do."""
        if key in self._known_keys:
            return key in self._group.values_per_item
        if self._group.name in (GROUP, SEQUENCE):
            return key.section == "sequence"
        return key.name.startswith(f"{self._group.name}/")


def _group_of_items(description: Description) -> Group:
    """A group that is declared, or of feature lists, outranks lists that merely run in parallel."""
    groups = list(description.groups.values())
    certain = [group for group in groups if group.is_declared or group.name in (GROUP, SEQUENCE)]
    choices = certain or groups
    if len(choices) == 1:
        return choices[0]
    if not description.sampled:
        return Group(GROUP, {})
    found = f"the groups {', '.join(group.name for group in choices)}" if choices else "no group"
    raise UsageError(
        f"A ranking list needs one group for its items, and the data has {found}. Name the "
        "items' keys with --as 'GLOB=group:examples', or leave the others out with --drop."
    )
