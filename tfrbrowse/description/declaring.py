"""A Description of only what is declared. Options overrule --schema, which overrules sidecars."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce

from tfrbrowse.content.options import ViewOptions
from tfrbrowse.content.small_files import read_bytes, require
from tfrbrowse.description import sidecars
from tfrbrowse.description.language import parse_declaration
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.description.sidecars import saved, tfds, tfx
from tfrbrowse.description.values import message_type
from tfrbrowse.errors import UsageError


def declare(
    options: ViewOptions | None = None, paths: Sequence[str] = (), known: Sequence[Declaration] = ()
) -> Description:
    """From the options and the sidecars of the first of the data files. No record is read.

    `known` is what reading the files has settled, such as merged classes. It overrules sidecars.
    """
    options = options or ViewOptions()
    beside = []
    if paths:
        beside.append(Description(vocabulary=sidecars.vocabulary_beside(paths[0])))
        beside += sidecars.Finder().declared_beside(paths[0], skip_schemas=bool(options.schema))
    return _joined([*beside, Description(declarations=tuple(known))], options)


def declare_each(paths: Iterable[str]) -> dict[str, Description]:
    """From the sidecars of each data file. Files that share them share one Description."""
    finder = sidecars.Finder()
    by_sidecars: dict[tuple[str, ...], Description] = {}
    described = {}
    for path in paths:
        found = finder.declared_beside(path)
        names = tuple(name for sidecar in found for name in sidecar.sidecars)
        if names not in by_sidecars:
            by_sidecars[names] = _joined(found, ViewOptions())
        described[path] = by_sidecars[names]
    return described


def _joined(found: list[Description], options: ViewOptions) -> Description:
    named = [_read_schema(options.schema)] if options.schema else []
    description = reduce(Description.overruled_by, [*found, *named], Description())
    if options.label:
        description = _without_labels(description)
    description = description.overruled_by(_of_options(options))

    statements = [declaration.statements for declaration in description.declarations]
    contents = [said["content"] for said in statements if said.get("content")]
    types = [content.format for content in contents if content.kind == "message"]
    types = list(filter(None, [description.message, *types]))
    if options.descriptor_set and not types:
        raise UsageError("--descriptor-set needs the type to read. Give --message NAME.")
    for name in types:
        message_type(description, name)

    files = [*description.files, description.vocabulary]
    files += (said.get(name) for said in statements for name in ("vocabulary", "classes_file"))
    return replace(description, files=tuple(dict.fromkeys(filter(None, files))))


def _read_schema(path: str) -> Description:
    ending = path.lower().rpartition(".")[2]
    if path.endswith("features.json"):
        declared = tfds.read(path)
    else:
        declared = saved.read(path) if ending in ("yaml", "yml", "json") else tfx.read(path)
    return declared.overruled_by(Description(files=(path,)))


def _without_labels(description: Description) -> Description:
    declarations = tuple(
        replace(
            declaration,
            statements={
                name: value
                for name, value in declaration.statements.items()
                if (name, value) != ("role", "label")
            },
        )
        for declaration in description.declarations
    )
    return replace(description, declarations=declarations)


def _of_options(options: ViewOptions) -> Description:
    labels = [Declaration(name, {"role": "label"}, "--label", True) for name in options.label]
    path = options.descriptor_set
    declarations = (*map(parse_declaration, options.view_as), *labels)
    for declaration in declarations:
        if vocabulary := declaration.statements.get("vocabulary"):
            require(vocabulary)
    return Description(
        declarations=declarations,
        vocabulary=options.vocab,
        message=options.message,
        descriptor_set=(read_bytes(path), path) if path else None,
        files=(path,) if path else (),
    )
