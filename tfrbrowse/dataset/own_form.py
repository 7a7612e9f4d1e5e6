"""What the form of a dataset's records declares, without any option or sidecar."""

from collections.abc import Mapping, Sequence

from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.formats.common.converted_source import ConvertedSource

_SOURCE = "the form of the records"


def declared_by_form(dataset: Dataset) -> Description:
    """A list of objects, or of structs, is a group. Outside feature lists an item is one value."""
    declarations = []
    for group, names in _groups(dataset).items():
        for name in names:
            declarations.append(Declaration(name, {"group": group}, _SOURCE))
            declarations.append(Declaration(name, {"shape": ()}, _SOURCE, section="context"))
    return Description(declarations=tuple(declarations))


def _groups(dataset: Dataset) -> Mapping[str, Sequence[str]]:
    groups = dict(dataset.given_groups)
    first_of_each_format = {source.format: source for source in reversed(dataset.sources)}
    for source in first_of_each_format.values():
        if isinstance(source, ConvertedSource):
            while not (source.known or source.complete):
                dataset.advance(source)
            groups.update(source.reader.groups)
    return groups
