"""The rules that hold for every option of every command."""

import pytest

from tests.support import write
from tfrbrowse import cli as command_line
from tfrbrowse.operations import OPERATIONS

#: What each command needs beside its options.
ARGUMENTS = {
    "check": ["in.tfrecord", "--spec", "spec.py"],
    "convert": ["in.tfrecord", "-o", "out.jsonl"],
    "diff": ["in.tfrecord", "in.tfrecord"],
    "sql": ["select id from data", "in.tfrecord"],
}
#: Any word will do for these: they name something to make, or something that may not exist.
TAKES_ANY_WORD = {"output", "html", "temp_dir", "label", "ignore", "fix_also", "name"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "in.tfrecord", [{"id": n, "label": n % 2, "text": "a b"} for n in range(4)])


@pytest.fixture(params=OPERATIONS)
def command(request):
    return request.param


@pytest.fixture
def options(command):
    declared = command_line.load(command).request.options()
    return {name: option for name, option in declared.items() if "argument" not in option.kind}


@pytest.fixture
def refusal(cli, command):
    def run(*words):
        ran = cli(command, *ARGUMENTS.get(command, ["in.tfrecord"]), *words)
        assert ran.status in (1, 2) and not ran.data, words
        assert ran.err.splitlines()[-1].startswith("tfrbrowse: "), words
        return ran.err

    return run


def typed(option, which=0):
    if option.kind == "flag":
        return [option.long_flag]
    others = [choice for choice in option.choices if choice != option.default]
    values = [*others, option.default] if others else ["7", "8"]
    return [option.long_flag, values[which]]


def test_no_value_silently_replaces_another(options, refusal, command):
    request = command_line.load(command).request
    for option in options.values():
        if option.join:
            group = next(kind for kind in groups(request) if option.name in kind.options())
            joined = group.build(**{option.name: ["first", "second"]}).value(option.name)
            assert "first" in joined and "second" in joined
        elif option.kind not in ("flag", "many"):
            said = refusal(*typed(option), *typed(option, 1))
            assert f"{option.long_flag} takes one value" in said


def groups(request):
    fields = request.__dataclass_fields__.values()
    return [field.metadata["group"] for field in fields if "group" in field.metadata]


def test_an_option_that_lacks_or_contradicts_another_is_refused(options, refusal, command):
    request = command_line.load(command).request
    given = {"output"} if command == "convert" else set()
    for name, option in options.items():
        if option.needs and name not in request.always_used and given.isdisjoint(option.needs):
            assert f"{option.long_flag} has no effect" in refusal(*typed(option))
        for other in options.keys() & option.excludes:
            assert "cannot both apply" in refusal(*typed(option), *typed(options[other]))


def test_an_empty_value_is_refused(options, refusal):
    for option in options.values():
        if option.kind in ("text", "path", "many"):
            assert f"{option.long_flag} got an empty value" in refusal(option.long_flag, "")


def test_a_value_that_means_nothing_is_refused(options, refusal, command):
    if command == "check":
        pytest.skip("it shares these options, and would import TensorFlow")
    for name, option in options.items():
        # A wrong address has a test of its own, which stays on this machine.
        if option.kind in ("text", "path", "many") and name not in {*TAKES_ANY_WORD, "scheduler"}:
            refusal(option.long_flag, "zz9")
