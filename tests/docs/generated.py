"""The parts of the manual that come from the code. Run it to rewrite them."""

import re

import click

from tests.support import ROOT
from tfrbrowse import cli
from tfrbrowse.tui.keys import KEYMAP


def table(heading, rows):
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(
        f"| {' | '.join(cell.replace('|', '&#124;') for cell in row)} |" for row in lines
    )


def keys():
    return "\n\n".join(
        table(
            [group.title, ""],
            [[" ".join(f"`{key}`" for key in a.shown_keys), a.help] for a in group.actions],
        )
        for group in KEYMAP.groups
    )


def option_table(parameters):
    context = click.Context(click.Command("tfrbrowse"))
    records = [one.get_help_record(context) for one in parameters if isinstance(one, click.Option)]
    rows = [[f"`{flags.replace('|', ',')}`", text.replace("*", r"\*")] for flags, text in records]
    return [table(["option", "meaning"], rows)] if rows else []


def every_option():
    parts, shared = [], {}
    for name in cli.COMMANDS:
        command = cli.load(name)
        own, *titles = (title for title, group in command.groups.items() if group)
        for title in titles:
            shared[title] = max(shared.get(title, []), command.groups[title], key=len)
        usage = " ".join([name, *command.collect_usage_pieces(click.Context(command))[1:]])
        summary = command.help.partition("\n")[0]
        groups = f" Shared options: {', '.join(titles)}." if titles else ""
        parts += [f"### `{usage}`", summary + groups, *option_table(command.groups[own])]
    for title, group in sorted(shared.items()):
        parts += [f"### {title}", *option_table(group)]
    return "\n\n".join(parts)


def up_to_date():
    """Each page with a generated part, and what its text should be."""
    for page, name, make in [("browser", "keys", keys), ("commands", "options", every_option)]:
        path = ROOT / "docs" / f"{page}.md"
        before, _, after = re.split(rf"<!-- /?{name} -->", path.read_text())
        yield path, f"{before}<!-- {name} -->\n{make()}\n<!-- /{name} -->{after}"


if __name__ == "__main__":
    for path, text in up_to_date():
        path.write_text(text)
