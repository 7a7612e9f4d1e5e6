from typing import Annotated, Literal

from typer import Argument, Option

from tfrbrowse.cli.command import OpenJob, command
from tfrbrowse.content.options import ViewOptions


@command
def browse(
    open_job: OpenJob,
    view: ViewOptions,
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="With none, a file picker opens.")
    ] = None,
    spec: Annotated[
        str | None, Option(metavar="FILE", help="Open this parse spec in the workbench.")
    ] = None,
    values: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="A free name in the spec.")
    ] = None,
    graphics: Annotated[
        Literal["kitty", "sixel"] | None, Option(help="Draw pictures with this protocol.")
    ] = None,
) -> None:
    """Open the browser. The word `browse` may be left out."""
    from tfrbrowse.tui.launch import launch, require_terminal, take_terminal
    from tfrbrowse.tui.model.state import Settings

    if not paths:
        require_terminal()
        take_terminal()
        from tfrbrowse.tui.picker import Picker

        if (chosen := Picker().run()) is None:
            return
        paths = [chosen]
    launch(open_job(paths), Settings(view, graphics, spec, tuple(values or ())))
