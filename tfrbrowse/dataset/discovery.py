"""Which files the paths stand for, and the format and split of each."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby

from tfrbrowse.dataset import completeness, folders
from tfrbrowse.dataset.folders import Found
from tfrbrowse.formats import registry
from tfrbrowse.formats.contract import Notify
from tfrbrowse.formats.options import ReadOptions, refuse_unused
from tfrbrowse.formats.registry import TFRECORD, Format
from tfrbrowse.storage.locations import paths, tfds
from tfrbrowse.storage.locations.files import InputFile, LocalFile


@dataclass
class Discovery:
    found: list[Found] = field(default_factory=list)
    #: Shards that the names of the others call for, and that do not exist.
    missing_shards: list[str] = field(default_factory=list)
    #: Says which folder holds which splits, if they are read as one and --split did not ask it.
    mixed_splits: str | None = None


def discover(
    given: Sequence[str], options: ReadOptions, notify: Notify, temp_dir: str | None = None
) -> Discovery:
    """Whatever is left out gets a notice."""
    forced = registry.by_options(options)
    listings = [paths.expand(name) for path in given for name in paths.spelt_out(path)]
    # A pipe starts its copy as soon as its first bytes are looked at.
    for listing in listings:
        for file in listing.files:
            file.temp_dir = temp_dir
    found_by_place = _found_by_place(listings, forced, notify)
    found = [item for _, items in found_by_place for item in items]
    if not forced:
        found = _by_first_shard(found)
    for item in found:
        item.file.temp_dir = temp_dir
    completeness.fill_in_splits([item.file for item in found])

    mixed_splits = None
    if options.split is None:
        mixed_splits = _mixed_splits(found_by_place)
    else:
        known = completeness.splits_of(item.file for item in found)
        chosen = completeness.chosen_splits(options.split, known)
        found = [item for item in found if item.file.split in chosen]

    formats = [registry.FORMATS[name] for name in sorted({item.format for item in found})]
    given_options = options.changed().keys() - {"from_format", "split"}
    refuse_unused(sorted(given_options), formats, writing=False)

    files = [item.file for item in found]
    missing = completeness.missing_shards(files)
    if options.split is None and len(listings) == 1 and os.path.isdir(listings[0].path):
        missing += tfds.shards_of_absent_splits(files)
    if missing:
        notify(f"{completeness.describe_missing(missing)}.")
    if mixed_splits:
        notify(f"{mixed_splits}. For one alone, give --split NAME.")
    for notice in completeness.other_mixtures(files):
        notify(notice)
    return Discovery(found, missing, mixed_splits)


def _found_by_place(
    listings: list[paths.Listing], forced: Format | None, notify: Notify
) -> list[tuple[str, list[Found]]]:
    """The files in order, under the folder or pattern that each run of them came from.

    A shell turns folder/* into names, so the files that are named from one folder are one place.
    """
    has_shards = any(
        folders.format_by_name(listing.files[0]) is TFRECORD
        for listing in listings
        if listing.files
    )
    places: list[tuple[str, list[Found]]] = []
    for place, run in groupby(listings, _place_of):
        found: list[Found] = []
        named: list[Found] = []
        for listing in run:
            if forced and forced.is_folder:
                found += folders.gathered(forced, listing, notify)
            elif listing.named:
                named += _named_files(listing, forced, has_shards, notify)
            else:
                found += folders.data_files(listing, forced, notify)
        if len(named) > 1:
            named = folders.without_stale_files(named, "", notify)
        completeness.mark_splits_of_named([item.file for item in named])
        places.append((place, found + named))
    return places


def _place_of(listing: paths.Listing) -> str:
    is_one_name = listing.named and [file.name for file in listing.files] == [listing.path]
    return os.path.join(os.path.dirname(listing.path), "*") if is_one_name else listing.path


def _named_files(
    listing: paths.Listing, forced: Format | None, has_shards: bool, notify: Notify
) -> list[Found]:
    found = []
    for file in listing.files:
        format = forced or folders.format_by_name(file)
        if format is TFRECORD:
            found.append(Found(file, format.name))
        elif has_shards and not forced and folders.is_sidecar_of_shards(file):
            notify(f"Passed over {file.name}, which holds no records.")
        elif (format := forced or _format_of_named(file)).is_folder:
            found += folders.gathered(format, listing, notify)
        else:
            found.append(Found(file, format.name))
    return found


def _format_of_named(file: InputFile) -> Format:
    format = folders.format_by_name(file)
    if format is None:
        return registry.by_content(file.head(registry.SIGNATURE_BYTES)) or TFRECORD
    return TFRECORD if folders.holds_records(file) else format


def _by_first_shard(found: list[Found]) -> list[Found]:
    """Other containers of records have shards with the same names. One is looked at, for all."""
    first = next((item.file for item in found if item.format == TFRECORD.name), None)
    # A remote one may not need fetching at all, and is named for what it is when it is read.
    if not isinstance(first, LocalFile):
        return found
    actual = registry.by_content(first.head(registry.SIGNATURE_BYTES))
    if not (actual and actual.holds_payloads):
        return found
    return [Found(file, actual.name if name == TFRECORD.name else name) for file, name in found]


def _mixed_splits(found_by_place: list[tuple[str, list[Found]]]) -> str | None:
    files_by_place: defaultdict[str, list[InputFile]] = defaultdict(list)
    for place, found in found_by_place:
        files_by_place[place] += [item.file for item in found]
    for place, files in files_by_place.items():
        if len(names := completeness.splits_of(files)) > 1:
            return completeness.describe_splits(place, names)
    return None
