"""The .spec file of TF-Agents: a TFRecord with one nest of tensor specs."""

import math
from collections.abc import Iterator
from typing import Any

from tfrbrowse.content.kinds import messages
from tfrbrowse.content.kinds.protos import TENSORFLOW_FILE
from tfrbrowse.content.kinds.tensors import dtype_name
from tfrbrowse.content.meaning import RAW_DTYPES, Meaning
from tfrbrowse.content.small_files import read_bytes
from tfrbrowse.description.key import Rules
from tfrbrowse.description.model import Declaration, Description
from tfrbrowse.errors import UsageError
from tfrbrowse.records.proto_files import ProtoFile

_FILE = ProtoFile(
    "struct.proto",
    "tensorflow",
    {
        "StructuredValue": """33:tensor:|TensorSpec 35:bounded_tensor:|TensorSpec
            51:list:|ListValue 52:tuple:|ListValue 53:dict:|DictValue 54:named_tuple:|NamedTuple""",
        "TensorSpec": "1:name:string 2:shape:TensorShapeProto 3:dtype:DataType",
        "ListValue": "1:values:*StructuredValue",
        "DictValue": "1:fields:{}StructuredValue",
        "NamedTuple": "1:name:string 2:values:*Pair",
        "Pair": "1:key:string 2:value:StructuredValue",
    },
    imports=[TENSORFLOW_FILE],
)
#: A TFRecord frames a payload with its length and a checksum before it.
_HEADER_BYTES = 12


def names(data_name: str) -> list[str]:
    return [f"{data_name}.spec"]


def read(path: str) -> Description:
    data = read_bytes(path)
    payload = data[_HEADER_BYTES : _HEADER_BYTES + int.from_bytes(data[:8], "little")]
    nest = messages.parse(_FILE.message("StructuredValue"), payload)
    if nest is None or not nest.WhichOneof("kind"):
        raise UsageError(f"{path} is not the spec that TF-Agents writes.")
    declarations = (
        Declaration(name, _statements(spec), path, section="context")
        for name, spec in _leaves(nest, ())
    )
    return Description(declarations=tuple(declarations))


def _leaves(nest: Any, path: tuple[str, ...]) -> Iterator[tuple[str, Any]]:
    """Each tensor spec, under the key that TF-Agents gives it in an Example."""
    kind = nest.WhichOneof("kind")
    if kind in ("tensor", "bounded_tensor"):
        yield "/".join(path), getattr(nest, kind)
        return
    children = [*nest.dict.fields.items()]
    children += [(pair.key, pair.value) for pair in nest.named_tuple.values]
    children += [(str(n), child) for n, child in enumerate([*nest.list.values, *nest.tuple.values])]
    for name, child in children:
        yield from _leaves(child, (*path, name))


def _statements(spec: Any) -> dict[str, Any]:
    """float32 and int64 are stored as lists, and every other dtype as one bytes value."""
    dtype = dtype_name(spec.dtype)
    shape = tuple(dimension.size for dimension in spec.shape.dim)
    if dtype in ("float32", "int64"):
        length = None if -1 in shape else math.prod(shape)
        rules = Rules(min_presence=1, min_length=length, max_length=length)
        return {"dtype": "float" if dtype == "float32" else "int64", "shape": shape, "rules": rules}
    if dtype not in RAW_DTYPES:
        return {}
    may_be_jpeg = dtype == "uint8" and len(shape) == 3
    content = Meaning("raw", "JPEG" if may_be_jpeg else "", dtype, shape)
    return {"dtype": "bytes", "shape": (), "content": content, "rules": Rules(min_presence=1)}
