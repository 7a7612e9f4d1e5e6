"""The mixer file of an Earth Engine export, which gives the size of its patches."""

import json
import re

from tfrbrowse.content.small_files import read_text
from tfrbrowse.description.model import Description
from tfrbrowse.errors import UsageError


def names(data_name: str) -> list[str]:
    """An export is PREFIX-00000.tfrecord.gz, or PREFIX.tfrecord.gz, and PREFIX-mixer.json."""
    prefix = re.sub(r"-?(\d{5})?\.tfrecord.*", "", data_name)
    return [f"{prefix}-mixer.json", f"{prefix}?mixer.json", f"{prefix}mixer.json*", "mixer.jso[n]"]


def read(path: str) -> Description:
    try:
        width, height = map(int, json.loads(read_text(path))["patchDimensions"])
    except (ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{path} is no Earth Engine mixer: it has no patchDimensions.") from error
    return Description(patch=((height, width), path))
