from click import Choice, option

from tfrbrowse.cli import options
from tfrbrowse.cli.command import OpenJob, command
from tfrbrowse.content.options import ViewOptions


@command
@options.optional_paths
@option("--spec", metavar="FILE", type=options.FILE, help="Open this parse spec in the workbench.")
@options.spec_values
@option("--graphics", type=Choice(["kitty", "sixel"]), help="Draw pictures with this protocol.")
def browse(
    open_job: OpenJob,
    view: ViewOptions,
    paths: tuple[str, ...],
    spec: str | None,
    values: tuple[str, ...],
    graphics: str | None,
) -> None:
    """Open the browser. The word `browse` may be left out; with no path, a file picker opens."""
    from tfrbrowse.tui.launch import launch, require_terminal, take_terminal
    from tfrbrowse.tui.model.state import Settings

    if not paths:
        require_terminal()
        take_terminal()
        from tfrbrowse.tui.picker import Picker

        if (chosen := Picker().run()) is None:
            return
        paths = (chosen,)
    launch(open_job(paths), Settings(view, graphics, spec, values))
