"""A request's class as a Click command."""

import inspect
import json
import sys
from contextlib import suppress
from itertools import chain
from typing import Any

import click

from tfrbrowse.cli.terminal import PipeClosed, ProgressBar, say
from tfrbrowse.display.report import Heading, Report
from tfrbrowse.errors import Cancelled, TfrbrowseError, UsageError
from tfrbrowse.operations.request import Request, Watcher
from tfrbrowse.options import Option

#: Unchecked, since it may be a glob or a URL. The type is for shell completion.
_FILE = click.Path(readable=False)
_HEADINGS = ["Options", "Selection", "Edits", "Output", "Meaning", "Workers", "Input"]


class Command(click.Command):
    def __init__(self, request: type[Request[Any]]) -> None:
        self.request = request
        #: By heading.
        self.groups: dict[str, list[click.Parameter]] = {heading: [] for heading in _HEADINGS}
        for option in request.options().values():
            self.groups[option.heading].append(_parameter(option))
        if request.has_json:
            as_json = ["--json", "as_json"]
            self.groups["Options"].append(
                click.Option(as_json, is_flag=True, help="Print the report as JSON.")
            )
        super().__init__(
            request.__name__.lower(),
            callback=self._run,
            params=list(chain(*self.groups.values())),
            help=inspect.getdoc(request),
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, group in self.groups.items():
            options = (option for option in group if isinstance(option, click.Option))
            if records := [record for option in options if (record := option.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)

    def _run(self, as_json: bool = False, **given: Any) -> int:
        for name, option in self.request.options().items():
            if isinstance(given[name], tuple) and "" in given[name]:
                named = option.metavar if option.kind == "arguments" else option.long_flag
                raise UsageError(f"{named} got an empty value. Is a shell variable not set?")
        # For an option that was left out, Click gives an empty tuple.
        request = self.request.build(**{n: None if v == () else v for n, v in given.items()})
        bar, status = ProgressBar(), 0
        account: list[str] = []
        try:
            try:
                report = request.perform(Watcher(bar.say, bar.update, account.append))
            except TfrbrowseError as error:
                status = error.exit_status
                if isinstance(error.report, Report) and (error.report.is_whole or not as_json):
                    _print(error.report, as_json)
                raise
            finally:
                bar.close()
            status = 0 if report.ok else 1
            _print(report, as_json)
            for line in [*account, *report.remarks()]:
                say(line)
        except BrokenPipeError:
            raise PipeClosed(status) from None
        except KeyboardInterrupt:
            return Cancelled.exit_status
        return status


def _json_text(content: dict[str, Any]) -> str:
    """Python indents slowly. But only it escapes all that is not ASCII, and takes any type."""
    import orjson

    with suppress(orjson.JSONEncodeError):
        if (text := orjson.dumps(content, option=orjson.OPT_INDENT_2).decode()).isascii():
            return text
    return json.dumps(content, indent=2, allow_nan=False)


def _print(report: Report, as_json: bool) -> None:
    if as_json:
        print(_json_text(report.to_dict()))
    for line in () if as_json else report.lines():
        is_bold = isinstance(line, Heading) and sys.stdout.isatty()
        print(f"\x1b[1m{line}\x1b[0m" if is_bold else line)
    sys.stdout.flush()


def _parameter(option: Option) -> click.Parameter:
    settings: dict[str, Any] = {"metavar": option.metavar, "required": option.required}
    if option.kind in ("argument", "arguments"):
        nargs = -1 if option.kind == "arguments" else 1
        return click.Argument([option.name], nargs=nargs, type=_FILE, **settings)
    # Click would keep only the last of several values. The request joins them or refuses them.
    settings["multiple"] = option.kind != "flag"
    match option.kind:
        case "flag":
            settings["is_flag"] = True
        case "count":
            settings["type"] = click.IntRange(option.least)
            if option.default:
                settings |= {"default": [option.default], "show_default": True}
        case "choice":
            settings["type"] = click.Choice(option.choices, case_sensitive=False)
        case "path":
            settings["type"] = _FILE
    return click.Option([*option.spellings, option.name], help=option.help, **settings)
