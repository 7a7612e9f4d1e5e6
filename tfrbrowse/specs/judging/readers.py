"""Whether a script opens its files with the compression that they have, and as its parser needs."""

from collections.abc import Iterator, Sequence

from tfrbrowse.display.safe import safe
from tfrbrowse.formats.source import Source
from tfrbrowse.specs.judging.report import Problem
from tfrbrowse.specs.reading.readers import FileReader
from tfrbrowse.specs.writing.source_text import code

COMPRESSION_TYPES = {"gzip": "GZIP", "zlib": "ZLIB"}


def given_a_batch(line: int) -> Problem:
    cause = "They are batched before this line, whose parser takes one record at a time."
    fix = "Call batch after map, or parse with parse_example or parse_sequence_example."
    return Problem(None, cause, fix, line=line)


def misread(sources: Sequence[Source], readers: list[FileReader]) -> Iterator[Problem]:
    """A file is misread if none of the script's readers would read it."""
    given = [reader.compression for reader in readers]
    if not given or not all(isinstance(compression, str) for compression in given):
        return
    # TensorFlow takes any other word, even "gzip", to mean no compression.
    readable = {
        compression if compression in COMPRESSION_TYPES.values() else "" for compression in given
    }
    files = [source for source in sources if source.format == "tfrecord" and source.file.size != 0]
    needed = {COMPRESSION_TYPES.get(source.compression, ""): source for source in reversed(files)}
    for wanted in sorted(needed.keys() - readable):
        line, written = readers[0].line, given[0]
        has = f"is compressed with {wanted.lower()}" if wanted else "is not compressed"
        says = f"compression_type={safe(code(written), 40)}" if written else "no compression_type"
        error = "incorrect header check" if readable - {""} else "corrupted record at 0"
        fix = f"Give compression_type={code(wanted)}." if wanted else "Leave compression_type out."
        if len(needed) > 1:
            fix = "The files differ in this. Open each kind apart, or `convert` them to one."
        cause = f"{safe(needed[wanted].file.name)} {has}, and the script gives {says}."
        cause += f' Reading fails with "{error}".'
        yield Problem("compression_type", cause, fix, line=line, defined_at=readers[0].defined_at)
