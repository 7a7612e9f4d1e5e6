"""Class names: from the files that people keep them in."""

import os
from collections.abc import Container, Iterable

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description.sidecars.label_map import parse_label_map
from tfrbrowse.errors import UsageError

#: The browser looks for this name too.
LABEL_MAP = "label_map.pbtxt"
_BACKGROUNDS = ("background", "_background_", "__background__", "__ignore__")


def read_classes(
    path: str, *, used_names: Container[str] = (), lists_background: bool = False
) -> dict[int, str]:
    """Numbered from 1, since the Object Detection API keeps 0 for the background.

    An item of a label map may have two names. It goes by the one among `used_names`.
    """
    if is_yaml(path):
        found = _from_yaml(path)
    elif path.lower().endswith(".pbtxt"):
        found = _from_label_map(path, used_names)
    else:
        names = [line.strip() for line in read_text(path).splitlines() if line.strip()]
        if lists_background:
            names = [name for name in names if name.lower() not in _BACKGROUNDS]
        found = dict(enumerate(names, 1))
    if not found:
        raise UsageError(f"{path} names no classes. Give --classes a file with one name a line.")
    return found


def is_yaml(path: str) -> bool:
    return path.lower().endswith((".yaml", ".yml"))


def read_yaml(path: str) -> dict[str, object]:
    """Every value stays text, so that classes named "no" or "007" keep their names."""
    import yaml

    try:
        settings = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())[:160]
        raise UsageError(f"{path} is not YAML: {cause}. Mend it, or move it away.") from error
    return settings if isinstance(settings, dict) else {}


def find_classes(folders: Iterable[str], names: Iterable[str]) -> str | None:
    """In the first folder that has one, the first of the `names` or endings, in any case."""
    for folder in filter(os.path.isdir, folders):
        files = sorted(name for name in os.listdir(folder) if not name.startswith("."))
        for wanted in names:
            for name in files:
                if name.lower() == wanted or os.path.splitext(name)[1].lower() == wanted:
                    return os.path.join(folder, name)
    return None


def _from_label_map(path: str, used_names: Container[str]) -> dict[int, str]:
    return {
        item.id: item.name if item.name in used_names else item.display_name or item.name
        for item in parse_label_map(read_text(path), path).item
        if item.id > 0 and (item.name or item.display_name)
    }


def _from_yaml(path: str) -> dict[int, str]:
    names = read_yaml(path).get("names", [])
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if isinstance(names, dict) and all(
        number.isdecimal() and isinstance(name, str) for number, name in names.items()
    ):
        return {int(number) + 1: name for number, name in names.items()}
    raise UsageError(f"{path}: 'names' is no list of names. Give --classes.")
