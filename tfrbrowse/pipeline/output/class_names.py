"""Records may name their classes beside numbering them, and an output must not contradict that.

A rare class escapes a sample, so the names are counted in a pass of their own. It is made only
where inputs without a list of classes are joined, or where an edit sets the names.
"""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import partial

from tfrbrowse.codec.chunk import Chunk
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.sampling import Sample
from tfrbrowse.description.conventions import is_named
from tfrbrowse.description.declaring import declare_each
from tfrbrowse.description.model import Description
from tfrbrowse.errors import DataError
from tfrbrowse.pipeline.job import Job
from tfrbrowse.pipeline.selection import Selection
from tfrbrowse.pipeline.stages.options import Edits
from tfrbrowse.pipeline.workspace import Workspace
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.locations.sidecar_names import representatives

#: A name is a number's own if this share of its uses have it. The rest are slips, which the audit
#: finds. Below it, the number stands for several names, as "vehicle" does for "car" and "bus".
_USUAL_SHARE = 0.9

#: For each class number, how often it has each name.
_Names = dict[int, Counter[str]]


def refuse_clashing_inputs(job: Job) -> None:
    """Inputs that have no list of classes keep their numbers, which must then mean the same."""
    sets = list(dict.fromkeys(file.set_name for file in job.files))
    if len(sets) < 2 or job.selection.map or job.dataset.classes:
        return
    # Whoever sets the labels, or leaves them out, has settled what they mean.
    keys = [
        (label, names)
        for label, names in _named_labels(job.stored_description)
        if is_named("names", names.name) and not _is_put(label, job)
        if job.selection.gives_key(label.name) or job.selection.rename
    ]
    if not keys:
        return
    described_as = dict(zip(sets, representatives(sets), strict=True))
    declared = declare_each(filter(None, dict.fromkeys(described_as.values())))
    for label, names in keys:
        unlisted = [
            name
            for name, path in described_as.items()
            if not (path and declared[path][label].classes)
        ]
        if unlisted:
            _refuse_clash(job, label, names, unlisted)


def _refuse_clash(job: Job, label: FeatureKey, names: FeatureKey, unlisted: list[str]) -> None:
    by_set = _counted_names(_aside(job, with_edits=False), label, names)
    # For each number, the names that it is known by, and the first place that gave it one.
    known: defaultdict[int, set[str]] = defaultdict(set)
    firsts: dict[int, tuple[str, str]] = {}
    listed = job.dataset.declared(ViewOptions())[label]
    for classes in listed.classes, listed.other_class_names:
        for number, name in enumerate(classes):
            if name and name != str(number):
                known[number].add(name.casefold())
                firsts.setdefault(number, (name, listed.declared["classes"]))
    for path in sorted(by_set, key=set(unlisted).__contains__):
        for number, name in _own_names(by_set[path]).items():
            first_name, first_path = firsts.setdefault(number, (name, path))
            if known[number] and name.casefold() not in known[number] and path in unlisted:
                numbers = f'{{"{first_name}": {number}, ...}}[{names.name}]'
                raise DataError(
                    f"{label.name} {number} is '{first_name}' in {first_path}, but '{name}' in the "
                    f"records of {path}, so one output would mix them. Number the classes by "
                    f"name, with --put '{label.name}={numbers}'."
                )
        for number, counts in by_set[path].items():
            known[number].update(map(str.casefold, counts))


def following_edited_names(job: Job, *, is_read_by_split: bool) -> Job:
    """The same job, whose classes have the names that --put or --map gives them in the records."""
    chosen = job.selection
    if not (chosen.put or chosen.map):
        return job
    for label, names in _named_labels(job.description):
        if not (job.description[label].classes and (chosen.map or _is_put(names, job))):
            continue
        # A job keeps what the user's function gave, and so calls it once for each record.
        counted = job if chosen.map and not is_read_by_split else _aside(job, with_edits=True)
        together: defaultdict[int, Counter[str]] = defaultdict(Counter)
        for found in _counted_names(counted, label, names).values():
            for number, counts in found.items():
                together[number] += counts
        new_names = _usual_names(together)
        # A name that the input has too was not given by the edit.
        for chunk in Sample(job.dataset).chunks():
            for number, name in _pairs_in(label, names, chunk):
                if new_names.get(number) == name.decode(errors="replace"):
                    del new_names[number]
        job = replace(job, amendments=(*job.amendments, partial(_renamed, label, new_names)))
    return job


def _renamed(key: FeatureKey, names: dict[int, str], description: Description) -> Description:
    known = description[key]
    classes, others = list(known.classes), list(known.other_class_names or known.classes)
    for number, name in names.items():
        if 0 <= number < len(classes) and name not in (classes[number], others[number]):
            classes[number] = others[number] = name
    other_names = () if others == classes else tuple(others)
    known = replace(known, classes=tuple(classes), other_class_names=other_names)
    if known == description[key]:
        return description
    declarations = tuple(old for old in description.declarations if old.name != key.name)
    keys = {**description.keys, key: replace(known, classes_file=None)}
    return replace(description, keys=keys, declarations=declarations)


def _counted_names(job: Job, label: FeatureKey, names: FeatureKey) -> dict[str, _Names]:
    """By set of shards."""
    sets = {file.name: file.set_name for file in job.files}
    found: defaultdict[str, _Names] = defaultdict(lambda: defaultdict(Counter))
    for places, pairs in job.map(partial(_pairs_in, label, names)):
        for (number, name), count in pairs.items():
            found[sets[places.file]][number][name.decode(errors="replace")] += count
    return found


def _pairs_in(label: FeatureKey, names: FeatureKey, chunk: Chunk) -> Counter[tuple[int, bytes]]:
    """Of the records, or their steps, that have as many names as numbers."""
    import numpy as np

    from tfrbrowse.codec import arrays

    columns = dict(chunk.decode({label.name, names.name}.__contains__).columns())
    numbers = columns[label].cells.get("int64") if label in columns else None
    texts = columns[names].cells.get("bytes") if names in columns else None
    if numbers is None or texts is None or len(numbers) != len(texts):
        return Counter()
    even = arrays.numbers(np.flatnonzero(arrays.lengths(numbers) == arrays.lengths(texts)))
    sides = (lists.take(even).flatten().to_pylist() for lists in (numbers, texts))
    return Counter(zip(*sides, strict=True))


def _usual_names(found: _Names) -> dict[int, str]:
    return {
        number: name
        for number, counts in found.items()
        for name, count in counts.most_common(1)
        if name and count >= _USUAL_SHARE * counts.total()
    }


def _own_names(found: _Names) -> dict[int, str]:
    """Without a name that is more often another number's, and so is a slip in a rare class."""
    most: Counter[str] = Counter()
    for counts in found.values():
        most |= counts
    usual = _usual_names(found).items()
    return {number: name for number, name in usual if found[number][name] == most[name]}


def _named_labels(description: Description) -> list[tuple[FeatureKey, FeatureKey]]:
    pairs = ((description.referent(key), key) for key in description.with_role("names"))
    return [(label, names) for label, names in pairs if label]


def _is_put(key: FeatureKey, job: Job) -> bool:
    from tfrbrowse.pipeline.stages.editing.putting import Put

    return any(isinstance(step, Put) and step.key == key for step in job.steps)


def _aside(job: Job, *, with_edits: bool) -> Job:
    """A pass that says nothing, and leaves out the slow steps that cannot change a name."""
    chosen = job.selection
    edits = {name: getattr(chosen, name) for name in Edits.options() if name != "resize"}
    if not with_edits:
        # The filter reads the records as these leave them.
        edits = {name: edits[name] for name in ("patch", "each", "vocab")}
    selection = Selection(
        records=chosen.records,
        exclude=chosen.exclude,
        where=chosen.where,
        limit=None if chosen.is_arranged or chosen.sample else chosen.limit,
        skip_damaged=chosen.skip_damaged,
        temp_dir=chosen.temp_dir,
        **edits,
    )
    return replace(job.quietly(), selection=selection, workspace=Workspace())
