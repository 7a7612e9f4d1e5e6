"""The command line: arguments only. Each command is the function of its name in its module."""

import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from tfrbrowse.cli import terminal
from tfrbrowse.codec.runtime import keep_quiet
from tfrbrowse.errors import TfrbrowseError, os_cause

COMMANDS = [
    "browse",
    "demo",
    "count",
    "cat",
    "schema",
    "verify",
    "spec",
    "check",
    "convert",
    "text",
    "stats",
    "diff",
]
_OWN_OPTIONS = ["--help", "-h", "--version", "--install-completion", "--show-completion"]


def build(names: list[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name in names:
        app.command(name)(getattr(import_module(f"tfrbrowse.cli.{name}"), name))
    return app


def main() -> NoReturn:
    keep_quiet()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _unwind)
    sys.exit(run(sys.argv[1:]))


def run(arguments: list[str]) -> int:
    """Runs a command line and returns its exit status."""
    first = arguments[0] if arguments else None
    if first not in COMMANDS + _OWN_OPTIONS and "_TFRBROWSE_COMPLETE" not in os.environ:
        first, arguments = "browse", ["browse", *arguments]
    # Building only the command that was asked for saves start-up time.
    app = build([first] if first in COMMANDS else COMMANDS)
    try:
        app(arguments, prog_name="tfrbrowse")
    except SystemExit as stop:
        return int(stop.code or 0)
    except TfrbrowseError as error:
        terminal.say(f"tfrbrowse: {error}")
        return error.exit_status
    except terminal.PipeClosed:
        # Python would complain when it flushes standard output on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        terminal.say(f"tfrbrowse: {error.filename or 'error'}: {os_cause(error)}.")
        return 2
    return 0


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tfrbrowse {version('tfrbrowse')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Browse, check and convert TFRecord files. `tfrbrowse PATH...` opens the browser.

    A PATH is a file, a folder, a glob, a shard pattern (train@64), a URL, or - for standard input.
    """


def _unwind(number: int, frame: object) -> NoReturn:
    """Leave by an exception, so that workers end and partial output is removed."""
    raise SystemExit(128 + number)
