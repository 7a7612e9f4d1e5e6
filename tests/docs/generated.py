"""The manual's index of options, which comes from the code. Run this module to rewrite it."""

import re

import click

from tests.support import ROOT
from tfrbrowse import cli

PAGE = ROOT / "docs" / "commands.md"


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in lines)


def flags(parameters):
    options = [parameter for parameter in parameters if isinstance(parameter, click.Option)]
    return " ".join(f"`{'/'.join(option.opts)}`" for option in options)


def option_index():
    """A table of each command's own options, and one of the groups that commands share."""
    commands, shared = [], {}
    for name in cli.COMMANDS:
        command = cli.load(name)
        own, *titles = (title for title, group in command.groups.items() if group)
        commands.append([f"`{name}`", flags(command.groups[own])])
        for title in titles:
            shared[title] = max(shared.get(title, []), command.groups[title], key=len)
    groups = [[title, flags(group)] for title, group in shared.items()]
    tables = table(["command", "its own options"], commands), table(["shared", "options"], groups)
    return "\n\n".join(tables)


def current_page():
    before, _, after = re.split(r"<!-- /?options -->", PAGE.read_text())
    return f"{before}<!-- options -->\n{option_index()}\n<!-- /options -->{after}"


if __name__ == "__main__":
    PAGE.write_text(current_page())
