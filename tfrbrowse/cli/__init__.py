"""The command line: arguments only. Each command is made from its request."""

import gc
import io
import os
import signal
import sys
from importlib import import_module
from typing import Any, NoReturn

import click

from tfrbrowse.cli import terminal
from tfrbrowse.codec.tensorflow.runtime import keep_quiet
from tfrbrowse.errors import Cancelled, TfrbrowseError, os_cause
from tfrbrowse.operations import OPERATIONS

_INTERACTIVE = ["browse", "demo"]
COMMANDS = _INTERACTIVE + OPERATIONS
_OWN_OPTIONS = ["--help", "-h", "--version", "--completion"]
_COMPLETING = "_TFRBROWSE_COMPLETE"
_YOUNG_OBJECTS = 50_000
_STOP_SIGNALS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP


def load(name: str) -> Any:
    from tfrbrowse.cli.command import Command

    package = "cli" if name in _INTERACTIVE else "operations"
    return Command(getattr(import_module(f"tfrbrowse.{package}.{name}"), name.title()))


class _Commands(click.Group):
    """Imports only the command that is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return load(cmd_name) if cmd_name in COMMANDS else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_named = args[0] in COMMANDS + _OWN_OPTIONS if args else ctx.resilient_parsing
        return super().parse_args(ctx, args if is_named else ["browse", *args])

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, "file")]


def _print_completion(ctx: click.Context, _: object, shell: str | None) -> None:
    if shell:
        from click.shell_completion import shell_complete

        ctx.exit(shell_complete(_root, {}, "tfrbrowse", _COMPLETING, f"{shell}_source"))


@click.group(
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="tfrbrowse", message="%(prog)s %(version)s")
@click.option(
    "--completion",
    type=click.Choice(["bash", "zsh", "fish"]),
    callback=_print_completion,
    expose_value=False,
    help="Print the completion script for a shell.",
)
def _root() -> None:
    """Browse, check and convert TFRecord files. `tfrbrowse PATH...` opens the browser.

    A PATH is a file, a folder, a glob, a shard pattern (train@64), a URL, or - for standard input.
    """


def main() -> NoReturn:
    _reopen_closed_streams()
    keep_quiet()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Our workers use the cores already, and NumPy would start a spinning thread for each.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many objects and no garbage: collecting less often takes a tenth off the start.
    gc.set_threshold(_YOUNG_OBJECTS)
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            signal.signal(number, _unwind)
    status = run(sys.argv[1:])
    _ignore_signals()
    # Otherwise Python would search every imported module for garbage on its way out.
    gc.freeze()
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Runs a command line and returns its exit status."""
    try:
        return _root.main(arguments, "tfrbrowse", _COMPLETING, standalone_mode=False) or 0
    except SystemExit as stop:
        return int(stop.code or 0)
    except click.Abort:
        return Cancelled.exit_status
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "tfrbrowse"
        terminal.say(f"tfrbrowse: {error.format_message()} See `{command} --help`.")
        return error.exit_code
    except TfrbrowseError as error:
        terminal.say(f"tfrbrowse: {error}")
        return error.exit_status
    except ImportError as error:
        from tfrbrowse.codec.clash import explained

        terminal.say(f"tfrbrowse: {explained(error)}")
        return 2
    except terminal.PipeClosed as closed:
        # Python would complain when it flushes standard output on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return closed.status
    except OSError as error:
        terminal.say(f"tfrbrowse: {error.filename or 'error'}: {os_cause(error)}.")
        return 2


def _unwind(number: int, frame: object) -> NoReturn:
    """Leave by an exception, so that workers end and partial output is removed."""
    _ignore_signals()
    raise SystemExit(128 + number)


def _ignore_signals() -> None:
    """A key that is held down would cut the cleaning up short."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)


def _reopen_closed_streams() -> None:
    """Under a daemon they may be closed, and the next file opened would take their place."""
    for descriptor, name in enumerate(["stdin", "stdout", "stderr"]):
        if getattr(sys, name) is None:
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
