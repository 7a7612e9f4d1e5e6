import re
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tfrbrowse.cli.command import command
from tfrbrowse.cli.options import Force, Output
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.errors import UsageError

if TYPE_CHECKING:
    from tfrbrowse.jobs.job import Job


@command
def spec(
    job: "Job",
    view: ViewOptions,
    label: Annotated[
        str | None, Option(metavar="KEY", help="Yield (features, label) pairs.")
    ] = None,
    stack: Annotated[
        str | None, Option(metavar="GLOB", help="Join these keys into one float32 matrix.")
    ] = None,
    resize: Annotated[
        str | None, Option(metavar="HxW", help="Resize images: 224x224, or 224.")
    ] = None,
    scale: Annotated[bool, Option("--scale", help="Scale images to [0, 1].")] = False,
    no_decode: Annotated[bool, Option("--no-decode", help="Leave bytes as they are.")] = False,
    every: Annotated[bool, Option("--all", help="Read every record, however many.")] = False,
    output: Output = "-",
    force: Force = False,
) -> None:
    """Print a runnable Python module that parses these files with tf.data."""
    from tfrbrowse.jobs.blueprints import blueprint
    from tfrbrowse.specs.module import Shaping, module_source
    from tfrbrowse.storage.output import Destination

    shaping = Shaping(label, stack, _size(resize), scale, not no_decode)
    destination = Destination(output, force, tuple(file.name for file in job.files))
    destination.check()
    for source in job.dataset.sources:
        if source.format != "tfrecord":
            raise UsageError(
                f"{source.file.name} is {source.format}, and a spec parses TFRecords. Convert it "
                "first with `tfrbrowse convert PATH -o OUT.tfrecord`."
            )
        if source.file.size is None:
            job.notify("The input is a pipe, so put the names of the real files in FILES.")
    text = module_source(blueprint(job, view, every or None), shaping)
    with destination.open() as stream:
        stream.write(text.encode())


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"\s*([1-9]\d{0,4})\s*(?:[xX×, ]\s*([1-9]\d{0,4}))?\s*", text)
    if not match:
        raise UsageError(f"--resize: cannot read '{text}'. Give a height and a width: 224x224.")
    return int(match[1]), int(match[2] or match[1])
