"""The names of libraries: which are constants, and which can be trusted with the script's data."""

import builtins
import re
import sys
from typing import Any

from tfrbrowse.codec.spec import SIGNATURES, Symbol
from tfrbrowse.specs.reading.evaluating import pure
from tfrbrowse.specs.reading.values import Unknown

#: Whether each parses a SequenceExample.
PARSERS = {
    **dict.fromkeys(["parse_single_example", "parse_example", "parse_example_v2"], False),
    **dict.fromkeys(["parse_single_sequence_example", "parse_sequence_example"], True),
}
#: These parse too, and take their dict at this position or by this keyword.
DATASET_PARSERS = {
    "make_batched_features_dataset": (2, "features"),
    "read_batch_features": (2, "features"),
    "parse_example_dataset": (0, "features"),
    "TFExampleDecoder": (0, "keys_to_features"),
}
SHORT_NAMES = {"tensorflow": "tf", "numpy": "np"}
#: Their functions leave the lists, dicts and objects that they are given as they are.
HARMLESS_LIBRARIES = {
    *sys.stdlib_module_names,
    *("tf", "np", "absl", "six", "click", "typer", "fire", "gin", "keras", "tf_keras", "tf_slim"),
    *("tensorflow_addons", "tensorflow_datasets", "tensorflow_hub", "tensorflow_estimator"),
    *("tensorflow_text", "tensorflow_io", "tensorflow_probability", "torch", "jax", "pandas"),
    *("scipy", "sklearn", "matplotlib", "seaborn", "PIL", "cv2", "tqdm", "yaml", "IPython"),
}
#: Except for these.
_CHANGING = re.compile(
    r"(np\.)?random\.shuffle|np\.put|(heapq|bisect|operator|unittest|runpy|importlib)\b.*"
    r"|functools\.(lru_)?cache"
    r"|sys\.modules.*|(absl|tf).*\.(flagsaver|set_default|override_value)\b.*"
)
_DTYPE = re.compile(
    r"(tf|np)\.(?:[\w.]+\.)?"
    r"((?:q?u?int|b?float|complex)\d*|string|bool|half|double|(?:bytes|str|object|string)_?)"
)
_TYPES = ("int", "float", "str", "bytes", "bool", "object", "list", "tuple", "dict", "set")
#: tf.estimator.ModeKeys, which TensorFlow no longer has.
MODES = {"TRAIN": "train", "EVAL": "eval", "PREDICT": "infer", "INFER": "infer"}
#: What a snippet may use without importing it.
_GIVEN = {
    **{name: name for name in ("tf", "np", "math", "collections", "functools")},
    **{name: f"tf.io.{name}" for name in (*SIGNATURES, *PARSERS)},
    **SHORT_NAMES,
    "OrderedDict": "collections.OrderedDict",
    "xrange": "range",
}


def imported(path: str, name: str, node: Any) -> Any:
    """The value of a name in a library, which the script calls `name`."""
    root, last = path.partition(".")[0], path.rpartition(".")[2]
    path = path.removeprefix("six.moves.").removeprefix("builtins.")
    path = _GIVEN["xrange"] if path == "xrange" else path
    if path in pure.CONSTANTS:
        return pure.CONSTANTS[path]
    if path in _TYPES:
        return Symbol(path)
    if dtype := _DTYPE.fullmatch(path):
        return Symbol(f"{dtype[1]}.{dtype[2]}")
    is_estimator = root in ("tf", "tensorflow_estimator") and "keras" not in path
    if is_estimator and path.endswith(f"ModeKeys.{last}") and last in MODES:
        return MODES[last]
    is_known = root in HARMLESS_LIBRARIES or hasattr(builtins, root) or path == "range"
    return Unknown(node, name, path=path, is_harmless=is_known and not _CHANGING.fullmatch(path))


def undefined(name: str, node: Any) -> Any:
    """A name that the script does not define."""
    if name in _GIVEN or hasattr(builtins, name):
        return imported(_GIVEN.get(name, name), name, node)
    return Unknown(node, name)
