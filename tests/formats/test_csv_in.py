import bz2
import csv
import gzip
import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tfrbrowse
from tests.support import example, lines, write
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.formats.common.text_blocks import TextBlock
from tfrbrowse.formats.csv.dialect import Dialect
from tfrbrowse.formats.csv.rows import rows_of

CLEAN = 'id,name,price\n1,"Zoë, Müller",12.5\n2,Ann,0.25\n'
RECORDS = [
    {"id": [1], "name": ["Zoë, Müller"], "price": [12.5]},
    {"id": [2], "name": ["Ann"], "price": [0.25]},
]


def column(ran, name):
    assert ran.status == 0, ran.err
    return [record.get(name) for record in ran.records]


def test_the_plain_case_needs_no_flags_and_tensorflow_reads_it(tf, cli, tmp_path):
    names = [f"Feature{i}" for i in range(1, 51)] + ["Label"]
    values = np.random.default_rng(0).integers(-300, 300, (20, 51))
    rows = [",".join(names), *(" , ".join(map(str, row)) for row in values)]
    (tmp_path / "in.csv").write_text("\n".join(rows))
    assert cli("convert", tmp_path / "in.csv", "-o", tmp_path / "out.tfrecord").status == 0
    spec = dict.fromkeys(names, tf.io.FixedLenFeature([], tf.int64))
    payloads = next(iter(tf.data.TFRecordDataset(str(tmp_path / "out.tfrecord")).batch(99)))
    parsed = tf.io.parse_example(payloads, spec)
    assert np.stack([parsed[name] for name in names], 1).tolist() == values.tolist()


@pytest.mark.parametrize(
    ("last", "first_becomes", "last_becomes"),
    [
        ("2.5", 1.0, 2.5),
        ("word", "1", "word"),
        ("007", "1", "007"),
        ("-07", "1", "-07"),
        ("0x10", "1", "0x10"),
        ("+4915112345678", "1", "+4915112345678"),
        ("+5", 1, 5),
        (str(2**63), "1", str(2**63)),
        (str(-(2**63)), 1, -(2**63)),
        ("nan", 1.0, "NaN"),
        ("1e30", 1.0, 1e30),
    ],
)
def test_the_last_row_has_a_say_in_the_type(read, small_parts, last, first_becomes, last_becomes):
    values = column(read("a,b\n" + "1,x\n" * 100 + f"{last},x\n"), "a")
    assert (repr(values[0]), values[-1]) == (repr([first_becomes]), [last_becomes])


def test_types_overrule_and_a_cell_that_does_not_fit_names_its_line(read):
    text = "zip,x1,x2\n12345,1,2.0\n99,3,4.5\n"
    ran = read(text, "--types", "zip=bytes,x*=float")
    assert repr(ran.records[0]) == repr({"x1": [1.0], "x2": [2.0], "zip": ["12345"]})
    ran = read(text, "--types", "x2=int64")
    assert ran.status == 1 and "line 3: 'x2' is int64, but here it holds '4.5'" in ran.err
    assert "Did you mean 'zip'" in read(text, "--types", "zipp=bytes").err


@pytest.mark.parametrize("cell", ["1700000001.5", "16777217", "1e39"])
@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
def test_numbers_that_float32_would_spoil_need_a_named_type(read, small_parts, name, cell):
    head, row = ("t\n", "{}\n") if name == "in.csv" else ("\n", '{{"t":{}}}\n')
    text = head + row.format(0.5) * 20 + row.format(cell)
    ran = read(text, name=name)
    assert (ran.status, ran.out) == (1, "") and f"{name}:22: in 't'" in ran.err
    assert len(column(read(text, "--types", "t=float", name=name), "t")) == 21
    assert float(column(read(text, "--types", "t=bytes", name=name), "t")[-1][0]) == float(cell)


def test_defaults_agree_with_decode_csv(tf, read):
    rows = ["1,2,3.5,x", ",,,", ' 7 ,-5,1e3,"a,""b"""', '007,"",-inf, kept ', "4,,5,12"]
    ran = read("\n".join(rows), "--no-header", "--defaults", "1,1,1.0,n/a")
    expected = tf.io.decode_csv(rows, [[1], [1], [1.0], ["n/a"]])
    for number, tensor in enumerate(expected, 1):
        ours = [value for [value] in column(ran, f"col{number}")]
        if tensor.dtype == tf.string:
            assert [value.encode() for value in ours] == tensor.numpy().tolist()
        else:
            assert all(isinstance(value, int) == tensor.dtype.is_integer for value in ours)
            assert list(map(float, ours)) == tensor.numpy().tolist()


def test_an_integer_may_have_a_plus_sign(read):
    # TensorFlow 2.16's decode_csv refuses one, so it cannot be the oracle here.
    assert repr(column(read("+5", "--no-header", "--defaults", "1"), "col1")) == "[[5]]"


def test_an_empty_or_missing_cell_is_an_absent_key(read):
    assert column(read("a,b\n,x\n2,\n"), "a") == [None, [2]]
    ran = read("a,b\nNA,x\n2,y\n3,z\n")
    assert column(ran, "a")[1] == ["2"] and "--missing 'NA'" in ran.err
    assert column(read("a,b\nNA,x\n2,y\n", "--missing", "NA"), "a") == [None, [2]]


def test_several_files_share_their_types_and_keep_their_origins(cli, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,x\n")
    (tmp_path / "2.csv").write_text("b;a\n\ny;2,5\n")
    assert cli("cat", tmp_path).out == '{"a":[1.0],"b":["x"]}\n{"a":[2.5],"b":["y"]}\n'
    assert "2.csv:3)" in cli("cat", tmp_path, "--to", "tree", "-r", "1").out
    assert tfrbrowse.open(tmp_path)[1]["b"] == [b"y"]


def test_columns_name_the_cells(read):
    assert read("1,2\n", "--no-header", "--columns", "x,y").records == [{"x": [1], "y": [2]}]
    assert "--no-header" in read("1,2\n3,4\n").err
    assert read("1,2\n", "--columns", "x").status == 2
    assert "2 columns are named 'a'" in read("a,a\n1,2\n").err


def test_pack_joins_columns_in_natural_order(read):
    text = "F10,F2,F1,Label\n10,2,1.5,0\n"
    assert read(text, "--pack", "f=F*").records == [{"Label": [0], "f": [1.5, 2.0, 10.0]}]
    ran = read(text + "1,,3,1\n", "--pack", "f=F*")
    assert ran.status == 1 and "line 3: 'F2' is empty" in ran.err
    assert "a list has one type" in read("F1,F2\n1,x\n", "--pack", "f=F*").err


@pytest.mark.parametrize(
    "content",
    [
        "id;name;price\n1;Zoë, Müller;12,5\n2;Ann;0,25\n",
        "id\tname\tprice\n1\tZoë, Müller\t12.5\n2\tAnn\t0.25\n",
        'id, name, price\n1, "Zoë, Müller", 12.5\n2, Ann, 0.25\n',
        'id,name,price\n1,"Zoë, Müller", 12.5\n2, Ann, 0.25\n',
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n") + " \n,,\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.rstrip(),
        "Sales, 2024\n\n" + CLEAN,
        "Sales,,\n,,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
    ids=lambda content: ascii(content[:16]),
)
def test_files_as_people_save_them(read, content):
    assert read(content).records == RECORDS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("crème", "cp1252"),
        ("£5 at 25 °C", "cp1252"),
        ("Казань и Москва", "cp1251"),
        ("北京 上海 广州", "gbk"),
    ],
)
def test_a_guessed_encoding_is_named(read, text, encoding):
    ran = read(f"a\n{text}\n".encode(encoding))
    assert column(ran, "a") == [[text]] and "If it is not, give --encoding" in ran.err


def test_a_stray_byte_in_utf8_spoils_its_own_row_alone(read):
    content = ("a\n" + "Zürich\n" * 5).encode() + "café\n".encode("cp1252")
    ran = read(content, "--skip-damaged")
    assert column(ran, "a") == [["Zürich"]] * 5 and "line 7" in ran.err


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("value", ["x", 1])
def test_the_header_of_a_joined_file_is_no_record(read, mark, value):
    text = f"{mark}q,a\nhi,{value}\n" * 2
    ran = read(text)
    assert ran.status == 1 and "line 3: the header again" in ran.err
    assert read(text, "--skip-damaged").records == [{"q": ["hi"], "a": [value]}] * 2


def test_a_comma_in_quotes_is_a_decimal_mark_only_if_asked(read):
    text = 't,n\n"1,5",1\n"2,125",2\n'
    ran = read(text)
    assert column(ran, "t") == [["1,5"], ["2,125"]] and "--types 't=float'" in ran.err
    assert column(read(text, "--types", "t=float"), "t") == [[1.5], [2.125]]


def test_chinese_text_after_a_long_ascii_start(read, small_parts):
    text = "这是一个用于测试的中文句子，我们希望它能够被正确地读取。"
    content = ("n,t\n" + "1,x\n" * 31 + f"2,{text}\n").encode("gb18030")
    assert column(read(content), "t")[-1] == [text]
    ran = read(content, "--encoding", "utf-8")
    assert ran.status == 1 and "line 33" in ran.err and "--encoding" in ran.err


@pytest.mark.parametrize("text", ["a\tb\n1,234\tx\n", "a;b\n1.234;1,5\n", 'a,b\n"1,234.5",x\n'])
def test_a_number_that_reads_two_ways_stays_text_and_says_so(read, text):
    ran = read(text)
    assert isinstance(column(ran, "a")[0][0], str) and "in.csv:2: 'a' is kept as text" in ran.err


def test_short_and_long_rows_name_their_lines(read, small_parts):
    text = 'a,b\n1,"two\nlines"\n' + "1,x\n" * 30 + "2\n3,y\n4,y,z\n"
    ran = read(text)
    assert ran.status == 1 and "in.csv: record 31, line 34: the row has 1 cell instead" in ran.err
    ran = read(text, "--skip-damaged")
    assert len(ran.records) == 32 and "line 36: the row has 3 cells" in ran.err


def test_quotes_that_do_not_pair_up(read):
    assert column(read('a,b\n1,5" disk\n2,x\n'), "b") == [['5" disk'], ["x"]]
    assert column(read('a\tb\n1\t"Hi" she said\n'), "b") == [['"Hi" she said']]
    for text in 'a,b\n1,"open\n2,x\n', 'a,b\n1,"Hi" she said\n2,x\n':
        ran = read(text)
        assert ran.status == 1 and "line 2" in ran.err and "--no-quotes" in ran.err
        assert len(read(text, "--no-quotes").records) == 2


cells = st.text('ab,;"\n é', max_size=8).map("x{}x".format)


@given(st.lists(st.tuples(cells, cells), max_size=12))
def test_whatever_the_csv_module_writes_reads_back(read, small_parts, rows):
    text = io.StringIO()
    csv.writer(text).writerows([("a", "b"), *rows])
    assert read(text.getvalue()).records == [{"a": [a], "b": [b]} for a, b in rows]


def test_nothing_is_no_records(read):
    assert [(ran.status, ran.out) for ran in map(read, ["", "\n", "a,b\n"])] == [(0, "")] * 3


def test_a_cut_gzip_file_gives_its_rows_and_then_the_cause(read):
    ran = read(gzip.compress(("a\n" + "1\n" * 100).encode())[:-6], name="in.csv.gz")
    assert ran.status == 1 and len(ran.records) == 100 and "gzip stream is cut" in ran.err


def test_an_option_of_another_format_is_refused(read, cli, tmp_path):
    ran = read('{"a": 1}', "--no-header", name="in.jsonl")
    assert ran.status == 2 and "--no-header does not apply to jsonl input" in ran.err
    assert lines(read("1", "--no-header", "--from", "csv", name="in.txt").out) == [{"col1": [1]}]


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        (bz2.compress(b"a,b\n1,2\n"), "in.csv", "bzip2-compressed"),
        (gzip.compress(b"in.csv".ljust(257, b"\0") + b"ustar\0"), "in.csv.gz", "tar archive"),
        (b"PK\x03\x04\x14\0\0\0", "in.txt", "zip archive"),
        ("version https://git-lfs.github.com/spec/v1\nsize 9\n", "in.txt", "git lfs pull"),
        ("<!DOCTYPE html>\n<html>\n</html>\n", "in.csv", "HTML page"),
    ],
)
def test_what_only_has_the_name_of_text_is_named_for_what_it_is(read, content, name, words):
    ran = read(content, name=name)
    assert (ran.status, ran.out, words in ran.err) == (2, "", True)


def test_text_may_start_like_another_format(read):
    assert read("PAR1,PAR2\n1,2\n").records == [{"PAR1": [1], "PAR2": [2]}]
    assert read("<html>\n", name="in.txt").records == [{"text": ["<html>"]}]


def test_a_repeated_header_is_not_taken_for_a_missing_value(read):
    assert "in.csv:3: 'a' is kept as text, since 'a' repeats the header" in read("a\n1\na\n2\n").err


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# made by export, v2, 2024\na,b,c\n1,2,3\n", ["a", "b", "c"]),
        ("# one\n# two, or, so\na,b,c\n1,2,3\n", ["a", "b", "c"]),
        ("#,b,c\n1,2,3\n4,5,6\n", ["#", "b", "c"]),
        ("#tag,b,c\nx,y,z\nu,v,w\n", ["#tag", "b", "c"]),
    ],
)
def test_a_comment_above_the_header_is_told_from_a_header(cli, tmp_path, text, names):
    (tmp_path / "in.csv").write_text(text)
    assert list(lines(cli("cat", tmp_path / "in.csv").out)[0]) == names


@pytest.mark.parametrize(
    ("text", "names", "is_told"),
    [
        ("a,b\n1,x;y\n2,z;w\n", ["a", "b"], False),
        ("a;b\n1,5;2,5\n", ["a", "b"], False),
        ("Title\na|b\n1,5|x, y\n", ["a", "b"], False),
        ("a, kg;b\n1,5;2\n", ["a, kg", "b"], True),
    ],
)
def test_the_delimiter_gives_rows_one_width_and_a_tie_is_told(read, text, names, is_told):
    ran = read(text)
    assert (list(ran.records[0]), "--delimiter" in ran.err) == (names, is_told)


@pytest.mark.parametrize(
    ("text", "dtype", "values"),
    [
        ('a,b\n"1,234",x\n"-12,345,678",x\n7,x\n', "int64", [1234, -12345678, 7]),
        ("a;b\n1.000;x\n2'500;x\n3\xa0000;x\n", "int64", [1000, 2500, 3000]),
        ("a\tb\n1,234\tx\n1,234.5\tx\n", "float", [1234.0, 1234.5]),
        ("a;b\n1.234;x\n1.234,5;x\n0,5;x\n", "float", [1234.0, 1234.5, 0.5]),
        ("a;b\n1,234;x\n1 234,5;x\n", "float", [1.234, 1234.5]),
    ],
)
def test_types_reads_thousands_as_the_column_spells_them(read, text, dtype, values):
    assert column(read(text, "--types", f"a={dtype}"), "a") == [[value] for value in values]
    assert "--types 'a=" in read(text).err


def test_what_only_looks_like_thousands_is_refused(read):
    assert "holds '12,34'" in read('a,b\n"12,34",x\n', "--types", "a=int64").err


@pytest.mark.parametrize("record", [{"a": " "}, {"a": "\n"}, {"a": "\t", "b": " "}])
def test_blank_text_survives_a_round_trip(cli, tmp_path, record):
    path = write(tmp_path / "in.tfrecord", [dict.fromkeys(record, "x"), record] * 2)
    cli("convert", path, "-o", tmp_path / "out.csv", "--keep-formulas")
    assert cli("cat", tmp_path / "out.csv").out == cli("cat", path).out


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_text_survives_a_round_trip_and_stays_text_in_a_spreadsheet(cli, tmp_path, name):
    texts = ["@bob hi", "-5 degrees", "=1+1", "'=1+1", "''@x", "'tis", "\t+a", " =a", '="a",b', "x"]
    path = write(tmp_path / "in.tfrecord", [{"=k": text, "n": -1} for text in texts])
    cli("convert", path, "-o", tmp_path / name)
    assert cli("cat", tmp_path / name).out == cli("cat", path).out
    with open(tmp_path / name, newline="") as stream:
        rows = list(csv.reader(stream, delimiter="," if name == "out.csv" else "\t"))
    assert not [row for row in rows if row[0].lstrip().startswith(tuple("=+-@"))]


def test_a_skipped_row_has_no_say_in_the_types_of_the_others(read):
    ran = read("id,x\n1,2\nid,x\n3,4\n", "--types", "id=int64", "--skip-damaged")
    assert column(ran, "x") == [[2], [4]]


def test_an_apostrophe_is_data_where_other_formulas_have_none(read):
    assert column(read('a,b\n"\'=x",1\n@y,2\n'), "a") == [["'=x"], ["@y"]]


@pytest.mark.parametrize("keys", ["a", "abc"])
def test_a_record_with_no_keys_survives_a_round_trip(cli, tmp_path, keys):
    path = write(tmp_path / "in.tfrecord", [{}, dict.fromkeys(keys, 1), {}])
    cli("convert", path, "-o", tmp_path / "out.csv")
    assert cli("cat", tmp_path / "out.csv").out == cli("cat", path).out


@pytest.mark.parametrize("name", ["in.csv", "in.jsonl"])
@pytest.mark.parametrize("content", ["", "\n"])
def test_an_empty_file_is_named(read, name, content):
    assert re.fullmatch(f"There are no rows in .*{name}.\n", read(content, name=name).err)


@pytest.mark.parametrize(
    ("name", "head", "row"),
    [("a.csv", "a\n", "{}\n"), ("a.jsonl", "", '{{"a":{}}}\n'), ("a.json", "[", '{{"a":{}}},')],
)
def test_the_opening_is_typed_by_its_own_rows_and_the_dataset_by_all(tmp_path, name, head, row):
    rows = row.format(1) * 40_000 + row.format(0.5)
    (tmp_path / name).write_text(head + rows + "]" * (head == "["))
    dataset = Dataset([str(tmp_path / name)])
    opening = dataset.opening()
    assert 0 < opening.count() < 40_000 and dataset.known == 0
    assert opening.payload(0) == example({"a": 1})
    assert dataset.reach(0) and dataset.payload(0) == example({"a": 1.0})


CELLS = ["0", "-0", "7", "-12", "007", "+1", "", " 3", "1.0", "x", "-", "9" * 18, "9" * 19, "1-2"]
CELLS += ["1234567", "-12345678", "123456789", "12é", "5:", "5/"]


@given(
    st.lists(st.lists(st.sampled_from(CELLS), min_size=2, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["\n", "\r\n", "\r\r\n", "\n\n"]),
)
def test_columns_read_as_integers_are_those_that_the_text_spells(table, ending):
    data = "".join(",".join(row) + ending for row in table).encode()
    block = TextBlock(data, range(2, 2 + data.count(b"\n")))
    dialect = Dialect(names=("a", "b"))
    quick, texts = (rows_of(block, dialect, False, numeric) for numeric in ("ab", ""))
    spelt = {name: list(map(str, values.tolist())) for name, values in quick.integers.items()}
    spelt |= {name: cells.to_pylist() for name, cells in quick.texts.items()}
    assert spelt == {name: cells.to_pylist() for name, cells in texts.texts.items()}
    assert (list(quick.lines), quick.faults) == (list(texts.lines), texts.faults)


def test_integers_give_way_to_a_later_cell_or_a_missing_mark(read, small_parts):
    rows = "a,b\n" + "7,-999\n" * 20
    ran = read(rows + "0.5,1\n", "--missing", "-999")
    assert column(ran, "b") == [None] * 20 + [[1]] and column(ran, "a")[0] == [7.0]
    ran = read(rows + "0.5,x\n")
    assert column(ran, "b")[0] == ["-999"] and column(ran, "a")[0] == [7.0]


@pytest.mark.parametrize(
    "cells", [["cat;dog", "dog;fish", "cat;bird"], ["Action|Drama", "Horror", "Crime|War"]]
)
def test_a_column_of_lists_is_not_split(read, cells):
    assert read("\n".join(["tags", *cells])).records == [{"tags": [cell]} for cell in cells]


@pytest.mark.parametrize(
    ("title", "last"), [("Towns", "7"), ("Towns\n", "x"), ("# towns", "x"), ("Our towns", "x")]
)
def test_a_title_above_a_table_is_not_a_column(read, title, last):
    assert column(read(f"{title}\nname;size\nRome;{last}\n"), "name") == [["Rome"]]


def test_a_line_that_may_be_a_title_or_a_name_is_asked_about(read):
    text = "pets\ncat;dog\nfish;cow\n"
    ran = read(text)
    assert ran.status == 2 and "--delimiter ','" in ran.err
    assert column(read(text, "--delimiter", ","), "pets") == [["cat;dog"], ["fish;cow"]]
    assert read(text, "--delimiter", ";").records == [{"cat": ["fish"], "dog": ["cow"]}]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
@pytest.mark.parametrize("texts", [["1.10", "1.1"], ["7", "-8"], ["2E3", "nan"], ["1,5", " 2"]])
@pytest.mark.parametrize("others", [{}, {"0": 1, "x": 0.5, "note": "a, b"}])
def test_our_own_text_comes_back_as_text(cli, tmp_path, name, texts, others):
    path = write(tmp_path / "a.tfrecord", [{"code": text, **others} for text in texts])
    assert cli("convert", path, "-o", tmp_path / name).status == 0
    assert cli("cat", tmp_path / name).out == cli("cat", path).out


def test_quotes_show_in_a_column_that_starts_late(read, small_parts):
    assert column(read("a,b\n" + "1,\n" * 100 + '1,"2"\n'), "b")[-1] == ["2"]


@pytest.mark.parametrize(
    "text", ['"a","b"\n"1","2"\n', '"0","a"\n"2","1"\n', 'a,b\n"1","x"\n', 'a\n"1"\n2\n']
)
def test_quotes_say_nothing_where_they_are_not_kept_for_text(read, text):
    assert column(read(text), "a")[0] == [1]


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2E3", "12e4"], "2E3"),
        (["Nan", "Inf"], "Nan"),
        (["1e3", "5e-4"], 1000.0),
        (["12e4", "0.5"], 120000.0),
        (["nan", "inf"], "NaN"),
    ],
)
def test_codes_and_names_that_parse_as_floats_stay_text(read, cells, first):
    assert column(read("\n".join(["a", *cells])), "a")[0] == [first]


def test_two_spellings_of_one_decimal_convert_and_are_told(read):
    ran = read("a\n2.50\n2.5\n")
    assert column(ran, "a") == [[2.5], [2.5]] and "--types 'a=bytes'" in ran.err
    assert not read("a\n2.50\n2.55\n3.00\n").err
