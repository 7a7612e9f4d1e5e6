import hashlib
import json

import pytest

from tests import support
from tfrbrowse.dataset.dataset import Dataset

ENTRIES = support.manifest() or [{"file": "absent"}]
each_file = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry["file"])


@each_file
@pytest.mark.parametrize("how", [["--all"], ["--sample", "10000"]], ids=["all", "sample"])
def test_schema_agrees_with_tensorflow(cli, corpus, entry, how):
    report = json.loads(cli("schema", corpus / entry["file"], "--json", *how).out)
    assert (report["kind"], report["sampled"]) == (entry["kind"], entry["records"])
    assert entry["kind"] != "other" or report["kinds"] == {"other": entry["records"]}
    if entry["kind"] == "other" and report["content"] != "text":
        # TensorFlow finds no keys in other messages. Ours are their fields.
        assert report["context"] or report["sequence"]
        return
    for section in ("context", "sequence"):
        assert report[section].keys() == entry[section].keys()
        for name, expected in entry[section].items():
            assert {field: report[section][name][field] for field in expected} == expected


@each_file
def test_payloads_agree_with_tensorflow(cli, corpus, entry):
    dataset = Dataset([str(corpus / entry["file"])])
    payloads = [dataset.stored_payload(number) for number in range(dataset.count())]
    assert hashlib.sha256(b"".join(payloads)).hexdigest() == entry["payload_sha256"]
    assert dataset.sources[0].compression == entry["compression"]
    assert cli("count", corpus / entry["file"]).out == f"{entry['records']}\n"
    assert len(support.lines(cli("cat", corpus / entry["file"]).out)) == entry["records"]


@each_file
@pytest.mark.parametrize("form", ["tree", "pbtxt"])
def test_text_forms_caption_each_record(cli, corpus, entry, form):
    ran = cli("cat", corpus / entry["file"], "-n", 1, "--to", form)
    assert ran.out.startswith(f"# record 0 ({corpus / entry['file']}:0)\n")
    assert all(key in ran.out for key in entry["sequence"])


def test_folders_pass_over_their_sidecars(cli, corpus):
    for folder, total in [("tfx-taxi", 15000), ("datumaro-roboflow", 2)]:
        ran = cli("count", corpus / folder)
        assert (ran.out, ran.err) == (f"{total}\n", "")
    folder = corpus / "octo-tfds-folder"
    ran = cli("count", folder)
    told = f"{folder} holds the splits train, val. For one alone, give --split NAME.\n"
    assert (ran.out, ran.err) == ("50\n", told)


def test_a_git_lfs_pointer_is_named(cli, corpus):
    ran = cli("count", corpus / "dali-lfs-pointer.tfrecord")
    assert ran.status == 2
    assert "Git LFS pointer" in ran.err
