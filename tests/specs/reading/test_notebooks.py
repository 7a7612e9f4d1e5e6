import json

import pytest

from tests.support import write

SPEC = """def parse(record):
    spec = {"pair": tf.io.FixedLenFeature([SIZE], tf.int64)}
    return tf.io.parse_single_example(record, spec)"""


@pytest.fixture
def check(cli, tmp_path):
    def run(cells, *options):
        path = tmp_path / "train.ipynb"
        path.write_text(cells if isinstance(cells, str) else json.dumps({"cells": cells}))
        data = write(tmp_path / "data.tfrecord", [{"pair": [1, 2]}])
        return cli("check", data, "--spec", path, *options)

    return run


def code(text):
    return {"cell_type": "code", "source": text.splitlines(keepends=True), "outputs": []}


def notebook(size, spec=SPEC):
    return [
        {"cell_type": "markdown", "source": "# Training, with FixedLenFeature"},
        code(f"!pip install tensorflow\nimport tensorflow as tf\nSIZE = {size}")
        | {"x": "x" * 2**21},
        code("%%bash\nfor f in *; do echo $f; done"),
        code("tf.io.parse_example?"),
        code("  SIZE"),
        code(spec),
    ]


def test_a_spec_is_read_across_cells_and_its_function_runs(check):
    ran = check(notebook(2), "--run", "parse")
    assert (ran.status, ran.err) == (0, "")


def test_a_problem_is_traced_to_its_cell(check):
    ran = check(notebook(3))
    assert ran.status == 1
    assert "is line 2 of cell 6." in ran.err


def test_a_syntax_error_in_the_spec_is_not_passed_over(check):
    ran = check(notebook(2, SPEC.replace('"pair":', '"pair"::')))
    assert ran.status == 1
    assert all(text in ran.err for text in ["Syntax error", "line 2 of cell 6"])


@pytest.mark.parametrize("text", ["x = 1", "[]", '{"worksheets": []}', '{"cells": [{}]}'])
def test_what_is_no_notebook_is_refused(check, text):
    ran = check(text)
    assert (ran.status, "not a Jupyter notebook" in ran.err) == (2, True)
