import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tfrbrowse
from tests.docs import generated
from tests.support import ROOT
from tfrbrowse.demo import write_demo
from tfrbrowse.expressions.syntax import FUNCTIONS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_demo(str(folder))
    return folder


def examples(page):
    """In the page's order: each command with the output that is shown for it, or Python code."""
    pattern = r"^```(sh|console|python)([^\n]*)\n(.*?)^```"
    for language, title, text in re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE):
        text = text if language == "python" else text.replace("\\\n", " ")
        if language == "python":
            yield "python", text, title.strip()
        elif language == "sh":
            yield from (("command", line, None) for line in text.splitlines())
        else:
            for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
                yield "command", *exchange.partition("\n")[::2]


# test_recipes.py runs the recipes, on inputs of their own.
PAGES_WITH_EXAMPLES = [page for page in PAGES if any(examples(page)) and page.stem != "recipes"]


def is_shown_truly(shown, printed):
    """`...` stands for anything. Spacing may differ, since tables are as wide as the terminal."""
    pattern = ".*".join(re.escape("".join(part.split())) for part in shown.split("..."))
    return re.fullmatch(pattern, "".join(printed.split()))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", PAGES_WITH_EXAMPLES, ids=lambda page: page.stem)
def test_the_examples_run_and_print_what_is_shown(cli, demo, tmp_path, monkeypatch, page):
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "demo"))
    for kind, text, shown in examples(page):
        if kind == "python" and shown:
            # A block with a name after its language is a file for the commands that follow.
            Path(shown).write_text(text)
        elif kind == "python":
            exec(text, {"tfrbrowse": tfrbrowse})
        elif text.startswith("tfrbrowse "):
            ran = cli(*shlex.split(text, comments=True)[1:])
            if shown:
                orders = ran.out + ran.err, ran.err + ran.out
                assert any(is_shown_truly(shown, o) for o in orders), f"{text}\n{orders[0]}"
                continue
            # Finding a fault is what these commands are shown doing.
            reports = text.split()[1] in ("check", "verify", "diff", "audit") and ran.out
            assert ran.status == 0 or (ran.status == 1 and reports), f"{text}\n{ran.err}"


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    assert [
        page.name for page in PAGES[1:] if f"docs/{page.name}" not in PAGES[0].read_text()
    ] == []


def test_the_index_of_options_is_current():
    is_current = generated.PAGE.read_text() == generated.current_page()
    assert is_current, "run `python -m tests.docs.generated`"


@pytest.mark.parametrize("names", [FUNCTIONS, tfrbrowse.__all__], ids=["expressions", "python"])
def test_the_manual_names_every_function(names):
    manual = "".join(page.read_text() for page in PAGES)
    assert [name for name in names if not re.search(rf"`{name}`|\b{name}\(", manual)] == []


def test_ci_runs_the_readme_test_command():
    [command] = [line for line in PAGES[0].read_text().splitlines() if line.endswith("pytest")]
    assert command in (ROOT / ".ci" / "run").read_text()


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize(
    ("words", "offered"),
    [("sche", "schema"), ("cat --skip", "--skip-damaged"), ("cat --to js", "jsonl")],
)
def test_bash_completes(words, offered):
    script = f"""
        PATH={shlex.quote(sys.prefix)}/bin:$PATH
        eval "$(tfrbrowse --completion bash)"
        COMP_WORDS=(tfrbrowse {words}); COMP_CWORD={len(words.split())}
        _tfrbrowse_completion tfrbrowse; echo "${{COMPREPLY[@]}}"
    """
    ran = subprocess.run(["bash", "-c", script], capture_output=True, text=True)
    assert ran.stdout.split() == [offered], ran.stderr
