from typing import Annotated

from typer import Option

from tfrbrowse.cli import terminal


def demo(
    folder: Annotated[
        str | None, Option("--dir", metavar="DIR", help="Write the files here, and open nothing.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace files of the same names.")] = False,
) -> None:
    """Write sample files of every kind and open them."""
    from tempfile import TemporaryDirectory

    from tfrbrowse.jobs.demo import write_demo

    if folder is not None:
        terminal.say(f"Wrote {len(write_demo(folder, force))} files to {folder}")
        return
    from tfrbrowse.tui.launch import launch, require_terminal

    require_terminal()
    with TemporaryDirectory(prefix="tfrbrowse-demo-") as temporary:
        launch([path for path in write_demo(temporary) if ".tfrecord" in path])
