"""The lines of a generated parse function that turn bytes into pictures and arrays."""

import zlib
from collections.abc import Iterator, Mapping

from tfrbrowse.codec.spec import FIXED, RAGGED, Entry, Spec
from tfrbrowse.description.decoding import Decoding
from tfrbrowse.errors import UsageError
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.records.schema import Extent, Schema
from tfrbrowse.specs.writing.source_text import code

_FROM_BASE64 = '''def from_base64(text):
    """TensorFlow reads only the web-safe alphabet, and no data: prefix."""
    for pattern, rewrite in [(r"^data:[^,]*,|\\s", ""), (r"\\+", "-"), ("/", "_")]:
        text = tf.strings.regex_replace(text, pattern, rewrite)
    return tf.io.decode_base64(text)'''
_GREYS_CRC = zlib.crc32(b"PLTE" + bytes(level for level in range(256) for _ in "RGB"))
_WITHOUT_PALETTE = f'''def without_palette(png):
    """TensorFlow gives a palette's colours. With greys in its place, it gives the numbers."""
    greys = bytes(level for level in range(256) for _ in "RGB")
    chunk = bytes.fromhex("00000300") + b"PLTE" + greys + bytes.fromhex("{_GREYS_CRC:08x}")

    def swapped():
        start = tf.strings.length(tf.strings.split(png, "PLTE", maxsplit=1)[0]) - 4
        size = tf.io.decode_raw(tf.strings.substr(png, start, 4), tf.int32, little_endian=False)
        rest = tf.strings.substr(png, start + size[0] + 12, -1)
        return tf.strings.substr(png, 0, start) + chunk + rest

    has_palette = tf.strings.substr(png, 25, 1) == bytes([3])
    return tf.cond(has_palette, swapped, lambda: png)'''
#: decode_raw lacks these, so their bits are read as signed.
_SIGNED = {"uint32": "int32", "uint64": "int64"}


class Decoders:
    """Making one writes the `lines` that decode every key of the spec."""

    def __init__(
        self,
        spec: Spec,
        schema: Schema,
        decodings: Mapping[FeatureKey, Decoding],
        resize: tuple[int, int] | None,
        scale: bool,
    ) -> None:
        self._spec, self._resize, self._scale = spec, resize, scale
        #: The lines for the body of `parse`, and the source of each function that they call.
        self.lines: list[str] = []
        self.helpers: dict[str, None] = {}
        #: Whether some result differs in shape between records.
        self.varies = False
        self._has_image = False
        for entry in spec.entries:
            if decoding := decodings.get(entry.stored):
                facts = getattr(schema, entry.section)[entry.key]
                self._add(entry, decoding, facts.lengths == Extent(1, 1))
        if (resize or scale) and not self._has_image:
            raise UsageError(
                "No key is decoded as an image, so there is nothing to resize or scale. "
                "Say which holds one with --as KEY=image."
            )

    def owner(self, entry: Entry) -> str:
        return entry.section if self._spec.is_sequence else "example"

    def place(self, entry: Entry) -> str:
        return f"{self.owner(entry)}[{code(entry.key)}]"

    def _add(self, entry: Entry, decoding: Decoding, is_single: bool) -> None:
        place, feature = self.place(entry), entry.feature
        is_one = feature.kind == FIXED and is_single
        sizes, dtype = self._result(decoding)
        is_steady = sizes is not None and -1 not in sizes
        reason = None
        if feature.has_default:
            reason = "some records lack it"
        elif feature.kind == RAGGED and entry.section == "sequence":
            reason = "its steps differ in length"
        elif sizes is None or not (is_one or is_steady) or not self._knows_shape(decoding):
            reason = "its values differ in shape"
        if reason or sizes is None:
            self.lines.append(f"# {place} is left as bytes for tf.io.{decoding.op}: {reason}.")
            return
        self._has_image |= decoding.is_image
        self.varies |= not is_steady
        if decoding.base64:
            self.helpers[_FROM_BASE64] = None
        if decoding.has_palette and decoding.mask:
            self.helpers[_WITHOUT_PALETTE] = None
        if self.lines[-1:] != [""]:
            self.lines.append("")
        if decoding.guess:
            self.lines.append(
                f"# {decoding.dtype} is a guess from the length: bytes have no dtype."
            )
        if decoding.has_palette and not decoding.mask:
            self.lines.append(
                "# These are a palette's colours. For its numbers, pass --as KEY=mask."
            )
        steps = list(self._steps(decoding, place if is_one else "value"))
        if is_one:
            self.lines += [f"value = {step}" for step in steps[:-1]]
            self.lines.append(f"{place} = {steps[-1]}")
        else:
            signature = f"tf.TensorSpec({_shape(sizes)}, tf.{dtype})"
            self.lines += ["def decode(value):", *(f"    value = {step}" for step in steps[:-1])]
            self.lines += [f"    return {steps[-1]}", "", f"each = {signature}"]
            self.lines.append(f"{place} = tf.map_fn(decode, {place}, fn_output_signature=each)")
        self.lines.append("")

    def _knows_shape(self, decoding: Decoding) -> bool:
        """Raw bytes carry no shape, so other keys must give all of its sizes but one."""
        names = [size for size in decoding.shape or () if isinstance(size, str)]
        is_stated = bool(names) and all(map(self._size_entry, names))
        is_free = decoding.op != "decode_raw" or decoding.packing == "PNG"
        return is_free or is_stated or (decoding.sizes or ()).count(-1) < 2

    def _size_entry(self, name: str) -> Entry | None:
        """The entry that gives sizes, if it gives the same number of them in every record."""
        for entry in self._spec.entries:
            if entry.stored == ("context", name) and entry.feature.kind == FIXED:
                return None if entry.feature.has_default else entry
        return None

    def _result(self, decoding: Decoding) -> tuple[tuple[int, ...] | None, str]:
        """The shape and the dtype of one value after all its steps."""
        sizes, dtype = decoding.sizes, decoding.dtype
        if sizes is None and decoding.op == "decode_raw" and decoding.shape is None:
            sizes = (-1,)
        if decoding.is_image and sizes and self._resize:
            sizes = (*self._resize, *(sizes[2:] or [1]))
        if self._is_scaled(decoding) or (decoding.is_image and self._resize and not decoding.mask):
            dtype = "float32"
        return sizes, dtype

    def _is_scaled(self, decoding: Decoding) -> bool:
        is_picture = decoding.is_image and not decoding.mask
        return self._scale and is_picture and decoding.dtype in ("uint8", "uint16")

    def _steps(self, decoding: Decoding, value: str) -> Iterator[str]:
        """Expressions, each of the `value` that the one before gave."""
        value = f"from_base64({value})" if decoding.base64 else value
        sizes, op = decoding.sizes, f"tf.io.{decoding.op}"
        if decoding.packing == "zlib":
            yield f'tf.io.decode_compressed({value}, "ZLIB")'
            value = "value"
        if decoding.packing == "PNG":
            yield f"tf.io.decode_png({value}, channels=4)  # Each pixel is the bytes of a float32."
            yield "tf.bitcast(value, tf.float32)[..., tf.newaxis]"
        elif decoding.op == "decode_raw" and decoding.dtype in _SIGNED:
            yield f"tf.bitcast({op}({value}, tf.{_SIGNED[decoding.dtype]}), tf.{decoding.dtype})"
        elif decoding.op in ("decode_raw", "parse_tensor"):
            yield f"{op}({value}, tf.{decoding.dtype})"
        elif decoding.has_palette and decoding.mask:
            yield f"{op}(without_palette({value}), channels=3)[..., :1]"
        else:
            arguments = [value, f"channels={decoding.channels}"]
            if decoding.op == "decode_image":
                arguments.append("expand_animations=False")
            if decoding.dtype != "uint8":
                arguments.append(f"dtype=tf.{decoding.dtype}")
            yield f"{op}({', '.join(arguments)})"
        stated = self._stated_shape(decoding)
        if decoding.op == "decode_raw" and decoding.packing != "PNG" and sizes is not None:
            yield f"tf.reshape(value, {stated if stated and -1 in sizes else list(sizes)})"
        elif sizes is not None and (decoding.op == "parse_tensor" or self._is_pinned(sizes)):
            yield f"tf.ensure_shape(value, {_shape(sizes)})"
        if self._is_scaled(decoding):
            yield "tf.image.convert_image_dtype(value, tf.float32)  # To [0, 1]."
        if decoding.is_image and self._resize:
            image = "value[..., tf.newaxis]" if len(sizes or ()) == 2 else "value"
            method = ', method="nearest"' if decoding.mask else ""
            yield f"tf.image.resize({image}, {list(self._resize)}{method})"

    def _is_pinned(self, sizes: tuple[int, ...]) -> bool:
        """Whether images keep a size that they all have, which a model wants to know."""
        return -1 not in sizes and not self._resize

    def _stated_shape(self, decoding: Decoding) -> str | None:
        """The source of a shape that takes sizes from other keys, such as the stored height."""
        parts, is_stated = [], False
        for size in decoding.shape or ():
            if isinstance(size, int):
                parts.append(str(size))
            elif (entry := self._size_entry(size)) is None:
                return None
            else:
                is_stated, place = True, self.place(entry)
                parts.append(f"*tf.unstack({place})" if entry.feature.shape else place)
        return f"[{', '.join(parts)}]" if is_stated else None


def _shape(sizes: tuple[int, ...]) -> str:
    return str([None if size == -1 else size for size in sizes])
