"""Programs written against a release keep working. A report may gain fields, and lose none."""

import inspect
import json
import shlex

import pytest

import tfrbrowse
from tests.released.outputs import CASES, GOLDEN, flags_in, outcome, write_inputs

INPUT = """from_format no_header columns types defaults pack encoding delimiter missing no_quotes
layout record_bytes header_bytes footer_bytes byte_order"""
#: The positional parameters of each function, in order, and its keywords.
FUNCTIONS = {
    "open": ("paths", ""),
    "check": ("paths features sequence_features", ""),
    "convert": (
        "paths output",
        """force records where limit keys skip_damaged sample seed view_as vocab descriptor_set
        message hide_padding to scalars compression shards keep_formulas style jobs scheduler
        engine""",
    ),
    "load_dataset": (
        "paths batch_size",
        "label stack keys shuffle seed decode resize scale view_as read_all",
    ),
}


def narrowed(ours, theirs):
    """`ours`, less the fields that `theirs` lacks."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return {key: narrowed(ours[key], theirs[key]) for key in ours if key in theirs}
    if isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        return list(map(narrowed, ours, theirs))
    return theirs if isinstance(theirs, float) and ours == pytest.approx(theirs) else ours


def without_last_column(text, heading):
    """`text`, less the column that its table has gained on the right."""
    before, table = text.split("\n\n")
    start = table.index(heading)
    return f"{before}\n\n" + "".join(f"{row[:start].rstrip()}\n" for row in table.splitlines())


@pytest.mark.parametrize("name", CASES)
def test_the_output_is_as_released(cli, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write_inputs(tmp_path)
    ran = cli(*shlex.split(CASES[name]))
    ours = outcome(name, ran.status, ran.out, tmp_path / "out")
    theirs = (GOLDEN / name).read_bytes().decode()
    if name.endswith(".json"):
        theirs = json.loads(theirs)
        ours = narrowed(json.loads(ours), theirs)
    elif name == "schema":
        ours = without_last_column(ours, "role")
    assert ours == theirs


@pytest.mark.parametrize(
    "line", (GOLDEN / "flags").read_text().splitlines(), ids=lambda s: s.split()[0]
)
def test_every_released_flag_is_there(cli, line):
    command, *flags = line.split()
    assert set(flags) <= set(flags_in(cli(command, "--help").out))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_released_parameter_is_there(name):
    positional, keywords = map(str.split, FUNCTIONS[name])
    signature = inspect.signature(getattr(tfrbrowse, name))
    bound = signature.bind(*positional, **dict.fromkeys([*keywords, *INPUT.split()]))
    assert [bound.arguments[parameter] for parameter in positional] == positional
