"""Keys that belong together and disagree: in their lengths, or in what one says of another."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from tfrbrowse.checks.check import Check, Context, Mark, Results, is_rule, mark_values
from tfrbrowse.checks.families.tokens import Padding
from tfrbrowse.checks.locators import extents
from tfrbrowse.description.model import Description
from tfrbrowse.display.values import counted
from tfrbrowse.findings import Finding, fault
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.summaries.view import Values, View

UNEQUAL = fault(
    "unequal_lengths", "error", "Values are paired with the wrong ones, or fail to stack."
)
POSITION = fault(
    "position_outside", "error", "It points at padding, or at nothing at all.", "tokens_empty"
)
EPISODE_ENDS = fault(
    "episode_ends", "warning", "Returns run on from one episode into the next.", "unequal_lengths"
)

#: Every two lists are compared, so only this many of them are.
_MOST_LISTS, _MOST_INDEXES = 200, 10
#: Lengths that agree in this many more records than they would by chance belong together.
_FEWEST_AGREEMENTS = 10


@dataclass(frozen=True)
class _Member:
    """A key that has `width` values for each item of a group, and `extra` values more."""

    key: FeatureKey
    width: int = 1
    extra: int = 0
    #: Whether it stores the number of items, rather than values for them.
    is_count: bool = False
    #: Whether it surely belongs to the group, by a declaration or as a part of a box.
    is_bound: bool = False
    #: Whether it must be there wherever there are items. Most keys may be left out.
    is_required: bool = False

    def items(self, view: View) -> np.ndarray:
        """For each row, how many items it holds. NaN where it does not say."""
        if self.is_count:
            return view.singles(self.key, "int64")
        lengths = extents(self.key, view)
        items = (lengths - self.extra) / self.width
        says_none = self.is_required | (self.is_bound & (lengths == 0))
        return np.where(lengths > 0, items, np.where(says_none, 0, np.nan))


class ParallelLists(Check[None]):
    """The keys of a group vote on how many items a record has. Those that lose are at fault."""

    def __init__(self, context: Context) -> None:
        description = context.description
        self.groups = list(_bound_groups(description))
        self.sides = description.with_role("box")
        lists = description.where(lambda known: not known.observed.is_single)
        if not lists:
            return
        sample = context.sample
        placed = {member.key for group in self.groups for member in group}
        lengths = {key: extents(key, sample) for key in lists[:_MOST_LISTS] if key not in placed}
        varying = [key for key, own in lengths.items() if len(np.unique(own[own > 0])) > 1]
        counts = description.where(
            lambda known: known.dtype == "int64" and known.observed.is_single
        )
        items = [group[0].items(sample) for group in self.groups]
        for key in sorted(varying, key=lambda key: np.median(lengths[key][lengths[key] > 0])):
            if not self._join(_Member(key), lengths[key], items):
                self.groups.append([_Member(key)])
                items.append(self.groups[-1][0].items(sample))
        for key in counts[:_MOST_LISTS]:
            self._join(_Member(key, is_count=True), sample.singles(key, "int64"), items)
        self.groups = [group for group in self.groups if len(group) > 1 or group[0].is_bound]

    def _join(self, member: _Member, lengths: np.ndarray, items: list[np.ndarray]) -> bool:
        """Adds the key to the first group whose number of items its length follows."""
        for group, counts in zip(self.groups, items, strict=True):
            is_known = (lengths > 0) & (counts > 0)
            own, counts = lengths[is_known], counts[is_known]
            if not len(own):
                continue
            width = 1 if member.is_count else max(1, round(float(np.median(own / counts))))
            # An episode may have one observation more than it has actions.
            for extra in (0,) if member.is_count else (0, width, -width):
                expected = width * counts + extra
                agreeing = np.count_nonzero(own == expected)
                by_chance = np.count_nonzero(own == np.roll(expected, len(own) // 2 | 1))
                needed = max(_FEWEST_AGREEMENTS, 3 * (len(own) - agreeing) / 4)
                is_clear = agreeing - by_chance >= needed
                if is_rule(agreeing, len(own)) and is_clear:
                    group.append(replace(member, width=width, extra=extra))
                    return True
        return False

    def mark(self, view: View) -> Iterator[Mark]:
        for group in self.groups:
            items = np.array([member.items(view) for member in group])
            votes = np.array([(items == own).sum(axis=0) for own in items]) * (items % 1 == 0)
            winners = votes.argmax(axis=0)
            usual = items[winners, np.arange(view.size)]
            is_odd = ~np.isnan(items) & ((items != usual) | (items % 1 > 0))
            at_fault = np.where(is_odd.any(axis=0), is_odd.argmax(axis=0), -1)
            for place in np.unique(at_fault[at_fault >= 0]).tolist():
                member = group[place]
                keys = (member.key, *[other.key for other in group if other != member][:1])
                # Boxes with no classes at all may be waiting for their labels.
                is_proven = member.is_bound & (view.has(member.key) | (member.key in self.sides))
                for proven in True, False:
                    if len(rows := np.flatnonzero((at_fault == place) & (is_proven == proven))):
                        winner = group[winners[rows[0]]]
                        cause = _disagreement(view, rows[0], member, winner, usual[rows[0]])
                        yield Mark(UNEQUAL.proven_if(proven), keys, rows, cause)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for finding in marked:
            group = next(g for g in self.groups if any(m.key == finding.key for m in g))
            if len(group) == 2 and len({replace(m, key=group[0].key) for m in group}) == 1:
                first, second = (results.summary.source_of(member.key) for member in group)
                where = f"len({first}) < len({second}) or len({first}) > len({second})"
                finding = replace(finding, where=where)
            yield finding


def _disagreement(view: View, row: int, member: _Member, winner: _Member, items: float) -> str:
    if member.is_count:
        own = f"it says {view.singles(member.key)[row]:,.0f}"
    else:
        noun = "step" if member.key.section == "sequence" else "value"
        own = f"it has {counted(max(0, int(extents(member.key, view)[row])), noun)}"
    if winner == member:
        return f"{own}, which is no multiple of {member.width}"
    each = f", of {member.width} values each" if member.width > 1 else ""
    return f"{own}, and {winner.key.name} has {counted(math.floor(items), 'item')}{each}"


def _bound_groups(description: Description) -> Iterator[list[_Member]]:
    """The groups that are declared, and the keys of each set of boxes with their classes."""
    groups = [group.keys for group in description.groups.values() if group.is_declared]
    of_boxes = {key for boxes in description.boxes for key in (*boxes.keys, boxes.label)}
    declared = {key for keys in groups for key in keys}
    for boxes in description.boxes:
        if declared.isdisjoint(boxes.keys):
            classes = [key for key in (boxes.label, boxes.names) if key and boxes.group]
            groups.append([*boxes.keys, *classes])
    for keys in groups:
        members = []
        for key in keys:
            known = description[key]
            width = len(known.coordinates) or known.values_per_item
            width = 1 if key.section == "sequence" else width
            # A key that is empty in every record was left out on purpose.
            lengths = known.observed.lengths
            if width and lengths and lengths.high:
                members.append(_Member(key, width, is_bound=True, is_required=key in of_boxes))
        if members:
            yield members


class References(Check[None]):
    """Indexes into other lists, and the flags on the first and last step of an episode."""

    def __init__(self, context: Context) -> None:
        description, sample = context.description, context.sample
        #: For each key of indexes, what they point into.
        self.targets: dict[FeatureKey, _Member | Padding] = {}
        for key in description.with_role("index"):
            name = description[key].of or ""
            group, target = description.group(name), description.referent(key)
            if target in description.tokens:
                self.targets[key] = Padding.of(context, target)
            elif target := group.keys[0] if group else target:
                width = group.values_per_item[target] if group else 1
                self.targets[key] = _Member(target, target.section == "sequence" or width or 1)
        #: The pairs of indexes that are a start and its end.
        self.spans = []
        for start, end in permutations(list(self.targets)[:_MOST_INDEXES], 2):
            lengths = sample.singles(end) - sample.singles(start)
            is_span = is_rule((lengths > 0).sum(), sample.size / 2)
            is_span &= is_rule((lengths >= 0).sum(), sample.size)
            if is_span and description[start].of == description[end].of:
                self.spans.append((start, end))
        #: For each key of flags, whether it marks the last step rather than the first.
        self.flags: dict[FeatureKey, bool] = {}
        for key in description.where(lambda known: known.dtype == "int64" and known.group):
            flags, role = sample.values(key, "int64"), description[key].role
            for is_last, named in (False, "is_first"), (True, "is_last"):
                if flags and role in (None, named):
                    wrong = len(flags.rows_with(_misplaced(flags, is_last)))
                    lists = np.count_nonzero(np.diff(flags.offsets) > 2)
                    if role or is_rule(lists - wrong, len(flags.holders)):
                        self.flags[key] = is_last

    def mark(self, view: View) -> Iterator[Mark]:
        for key, target in self.targets.items():
            if indexes := view.values(key, "int64"):
                sizes = target.ends(view) if isinstance(target, Padding) else target.items(view)
                # -1 and -100 are the usual ways to point at nothing.
                is_negative = (indexes.data < -1) & (indexes.data != -100)
                is_outside = (indexes.data >= sizes[indexes.rows]) | is_negative
                if is_outside.any():
                    cause = f"{indexes.data[is_outside.argmax()]} is outside {target.key.name}, "
                    cause += f"which has {sizes[indexes.rows[is_outside.argmax()]]:,.0f}"
                    yield mark_values(POSITION, (key, target.key), indexes, is_outside, cause)
        for start, end in self.spans:
            rows = np.flatnonzero(view.singles(start) > view.singles(end))
            yield Mark(POSITION, (start, end), rows, f"it is after {end.name}")
        for key, is_last in self.flags.items():
            if flags := view.values(key, "int64"):
                cause = f"it does not mark the {'last' if is_last else 'first'} step, and only that"
                yield mark_values(EPISODE_ENDS, (key,), flags, _misplaced(flags, is_last), cause)

    def findings(self, results: Results, marked: list[Finding]) -> Iterator[Finding]:
        for finding in marked:
            # Records may be windows that were cut from episodes.
            is_common = not results.is_exception(finding)
            yield finding.noted_if(finding.fault == EPISODE_ENDS and is_common)


def _misplaced(flags: Values, is_last: bool) -> np.ndarray:
    is_filled = np.diff(flags.offsets) > 0
    expected = np.zeros(len(flags.data), bool)
    expected[(flags.offsets[1:] - 1 if is_last else flags.offsets[:-1])[is_filled]] = True
    return flags.data != expected
