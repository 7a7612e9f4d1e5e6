"""What the files beside the data declare."""

import json

import numpy as np
import pytest

import tfrbrowse
from tests import support


def keys_of(path, **options):
    return tfrbrowse.schema(path, **options).to_dict()["context"]


@pytest.mark.parametrize("margin", [0, 4])
def test_a_mixer_gives_patches_their_height_and_width(tmp_path, margin):
    band = [0.5] * (6 + margin) * (8 + margin)
    path = support.write(tmp_path / "field-00000.tfrecord.gz", [{"B3": band}] * 2, "gzip")
    (tmp_path / "field-mixer.json").write_text(json.dumps({"patchDimensions": [8, 6]}))
    assert keys_of(path)["B3"]["shape"] == [6 + margin, 8 + margin]


def test_the_spec_of_tf_agents_gives_dtypes_and_shapes(tf, tmp_path):
    from tensorflow.python.saved_model import nested_structure_coder

    specs = {
        "step": {"view": tf.TensorSpec([2, 3], tf.float32)},
        "move": tf.TensorSpec([2], tf.int32),
    }
    nest = nested_structure_coder.encode_structure(specs).SerializeToString()
    support.write(tmp_path / "run.tfrecord.spec", [nest])
    record = {"step/view": [0.5] * 6, "move": np.int32([1, 2]).tobytes()}
    keys = keys_of(support.write(tmp_path / "run.tfrecord", [record]))
    assert (keys["step/view"]["shape"], keys["step/view"]["source"]) == ([2, 3], "declared")
    assert keys["move"]["content"] == "raw int32[2]"


def test_a_schema_of_other_data_declares_nothing(tmp_path):
    (tmp_path / "schema.pbtxt").write_text(
        'feature { name: "b" type: INT presence { min_count: 1 } }'
    )
    assert tfrbrowse.audit(support.write(tmp_path / "a.tfrecord", [{"a": 1}, {"a": 2}])).ok


def test_a_sidecar_that_cannot_be_read_is_named_and_shuts_nothing(cli, tmp_path):
    (tmp_path / "features.json").write_text("{\n,")
    ran = cli("schema", support.write(tmp_path / "a.tfrecord", [{"a": 1}]))
    assert ran.status == 0 and "features.json, line 2" in ran.err


def test_options_overrule_a_schema_which_overrules_sidecars(tmp_path):
    name = "image/object/class/label"
    path = support.write(tmp_path / "a.tfrecord", [{name: 1}])
    (tmp_path / "label_map.pbtxt").write_text('item { id: 1 name: "sidecar" }')
    (tmp_path / "s.yaml").write_text(f"version: 1\nkeys:\n  {name}:\n    classes: {{1: schema}}")
    (tmp_path / "names.txt").write_text("\noption\n")
    schema, view_as = tmp_path / "s.yaml", [f"{name}=classes:{tmp_path / 'names.txt'}"]
    assert keys_of(path)[name]["content"].endswith("sidecar")
    assert keys_of(path, schema=schema)[name]["content"].endswith("schema")
    assert keys_of(path, schema=schema, view_as=view_as)[name]["content"].endswith("option")
