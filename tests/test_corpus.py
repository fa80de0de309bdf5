"""Scoring a corpus: a row out for each row in, whatever the file, on one machine or several."""

import bz2
import csv
import gzip
import json
import os
import shutil
import subprocess
import sys
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from helpers import COMMAND, FIXTURES, kill_when, write_rows
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pyarrow import parquet

import annobert

FILES = FIXTURES / "texts"
DUMP = (FILES / "RC_2001-01").read_bytes()
BODIES = [json.loads(line)["body"] for line in DUMP.splitlines()]


@pytest.fixture
def score(cli, export_folder, tmp_path):
    def run(file, *flags, ending="jsonl"):
        out = tmp_path / f"scored.{ending}"
        cli("predict", export_folder, file, "--out", out, "--overwrite", *flags)
        return list(map(json.loads, out.read_bytes().splitlines())) if ending == "jsonl" else out

    return run


def test_a_chats_export_gives_a_row_for_each_message(score):
    rows = score(FILES / "channel.json")
    assert [row["content"] for row in rows] == BODIES[:5] and all(row["label"] for row in rows)
    assert rows[0]["author"] == {"id": "7", "name": "gardener"}


@pytest.mark.parametrize("kind", ["zst", "gz", "bz2", "plain", "gz with no ending"])
def test_a_dump_is_read_as_its_records(kind, score, tmp_path):
    packed = {"gz": gzip.compress(DUMP), "bz2": bz2.compress(DUMP), "plain": DUMP}
    packed["zst"] = (FILES / "RC_2001-01.zst").read_bytes()
    file = tmp_path / ("RC" if " " in kind or kind == "plain" else f"RC.{kind}")
    file.write_bytes(packed[kind.split()[0]])
    assert [row["body"] for row in score(file)] == BODIES


def test_a_pipe_is_read(export_folder):
    out = subprocess.check_output(
        [*COMMAND, "predict", export_folder, "-"], input=gzip.compress(DUMP)
    )
    assert [row["body"] for row in csv.DictReader(out.decode().splitlines())] == BODIES


def test_a_table_with_no_ending_or_no_header_loses_no_row(score, tmp_path):
    table = write_rows(tmp_path / "table", [["id", "comment"], *enumerate(BODIES)])
    assert [row["comment"] for row in score(table)] == BODIES
    lines = (FILES / "no_header.csv").read_text().splitlines()
    assert [row["text"] for row in score(FILES / "no_header.csv")] == lines


def test_one_column_keeps_a_blank_row_and_one_that_reads_text(score, tmp_path):
    (tmp_path / "a.csv").write_text("text\nNice tea\n\ntext\nBad tea\n")
    rows = score(tmp_path / "a.csv")
    assert [row["text"] for row in rows] == ["Nice tea", "", "text", "Bad tea"]
    assert [row["label"] is None for row in rows] == [False, True, False, False]


def test_records_come_out_as_they_went_in(score):
    given = [json.loads(line) for line in (FILES / "typed.jsonl").read_text().splitlines()]
    for before, after in zip(given, score(FILES / "typed.jsonl"), strict=True):
        assert json.dumps({name: after[name] for name in before}) == json.dumps(before)


def test_a_folder_of_parquet_keeps_its_partitions_and_names_the_model(score, tmp_path):
    table = pa.table({"body": BODIES, "month": ["2026-01", "2026-02"] * 5})
    parquet.write_to_dataset(table, tmp_path / "posts", ["month"])
    (tmp_path / "posts" / "_SUCCESS").touch()
    scored = parquet.read_table(score(tmp_path / "posts", ending="parquet"))
    assert scored.select(["body", "month"]).sort_by("body").equals(table.sort_by("body"))
    assert json.loads(scored.schema.metadata[b"annobert"])["digest"]


WORDS = st.text('abc =,"é😀', min_size=1, max_size=8).map(lambda text: f"x{text}x")
IN_ANY_FORMAT = [st.integers(-(2**40), 2**40), st.booleans(), WORDS, st.sampled_from([0.5, -1e-9])]
NESTED = [st.lists(st.integers(0, 9), min_size=1), st.fixed_dictionaries({"name": WORDS})]
TIMES = st.datetimes(datetime(1990, 1, 1), datetime(2040, 1, 1)).map(
    lambda t: t.replace(microsecond=0, fold=0)
)
CELLS = {
    "csv": [WORDS, st.sampled_from(["007", "1.50", "NA", "TRUE", "1234567890123456789"])],
    "jsonl": [*IN_ANY_FORMAT, *NESTED, st.integers(2**60, 2**62), st.one_of(IN_ANY_FORMAT)],
    "parquet": [*IN_ANY_FORMAT, *NESTED, TIMES, st.dates(date(1990, 1, 1)), st.binary()],
    "xlsx": [*IN_ANY_FORMAT, TIMES, st.one_of(IN_ANY_FORMAT)],
}


def write_table(rows, path):
    if path.suffix == ".csv":
        write_rows(path, [list(rows[0]), *(row.values() for row in rows)])
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".parquet":
        parquet.write_table(pa.Table.from_pylist(rows), path)
    else:
        book = openpyxl.Workbook()
        for row in [rows[0], *(row.values() for row in rows)]:
            book.active.append(list(row))
        book.save(path)


def read_table(path):
    if path.suffix == ".csv":
        rows = csv.DictReader(path.read_text("utf-8-sig").splitlines())
        return [{name: value or None for name, value in row.items()} for row in rows]
    if path.suffix == ".parquet":
        return parquet.read_table(path).to_pylist()
    header, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.mark.parametrize("ending", CELLS)
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_typed_columns_pass_through_each_format(ending, score, tmp_path, data):
    kinds = data.draw(st.lists(st.sampled_from(CELLS[ending]), min_size=1, max_size=4))
    columns = {f"extra{at}": st.none() | kind for at, kind in enumerate(kinds)}
    row = st.fixed_dictionaries({"text": st.sampled_from(BODIES), **columns})
    drawn = data.draw(st.lists(row, min_size=1, max_size=5))
    rows = [dict(sorted(one.items())) for one in drawn]
    write_table(rows, file := tmp_path / f"given.{ending}")
    out = score(file, ending=ending)
    back = out if ending == "jsonl" else read_table(out)
    assert repr([{name: one[name] for name in rows[0]} for one in back]) == repr(rows)


@pytest.mark.parametrize("values", [[1.5, False], [False, 1.5], [[1.5], [False]], [2, False]])
def test_false_beside_a_number_stays_false_in_parquet(values, score, tmp_path):
    rows = [{"text": BODIES[0], "edited": one} for one in values]
    write_table(rows, file := tmp_path / "given.jsonl")
    assert (
        "false" in str([one["edited"] for one in read_table(score(file, ending="parquet"))]).lower()
    )


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, sample):
    texts = sample.items["text"].tolist()
    rows = [{"id": n, "body": f"{texts[n % len(texts)]} {n}"} for n in range(20_000)]
    write_table(rows, file := tmp_path_factory.mktemp("corpus") / "posts.parquet")
    return file


def test_a_killed_run_carries_on_and_shards_add_up(corpus, export_folder, cli, score, tmp_path):
    out = tmp_path / "killed.csv"
    arguments = ["predict", export_folder, corpus, "--out", out]
    kill_when(lambda: len(list(tmp_path.glob("*.checkpoint/*.arrow"))) >= 3, *arguments)
    assert "that an earlier run had scored" in cli(*arguments).err
    whole = score(corpus, ending="csv")
    assert out.read_bytes() == whole.read_bytes() and not list(tmp_path.glob("*.checkpoint"))
    shards = [pd.read_csv(score(corpus, "--shard", f"{n}/3", ending="csv")) for n in (1, 2, 3)]
    joined = pd.concat(shards).sort_values("id", ignore_index=True)
    pd.testing.assert_frame_equal(joined, pd.read_csv(out), atol=1e-5)


def test_a_batch_keeps_its_columns_and_has_one_schema_whatever_its_rows(jury):
    batch = pa.record_batch({"post": [{"body": "Hi"}, None], "label": [1, 2]})
    scored = jury.predict_batch(batch, "post.body")
    assert scored["input_label"].equals(batch["label"]) and scored["label"].null_count == 1
    assert jury.predict_batch(batch[:0], "post.body").schema == scored.schema


def test_spark_gives_the_single_runs_answers(corpus, export_folder, tmp_path, monkeypatch):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("REQUIRE_JAVA") else pytest.skip)("java is not on PATH")
    import pyspark
    from pyspark.sql import SparkSession

    local = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    local |= {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": pyspark.__path__[0]}
    for name, value in (local | {"SPARK_SCALA_VERSION": "2.13"}).items():
        monkeypatch.setenv(name, value)
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.local.dir": str(tmp_path),
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.cores.max": "2",
    }
    model, table = annobert.load(export_folder), pd.read_parquet(corpus)[:2000]
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options)
    with builder.getOrCreate() as spark:
        frame = spark.createDataFrame(table).repartition(6)
        scored = annobert.predict_spark(model, frame, "body").toPandas().sort_values("id")
        assert spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() == 3
    expected = table.join(model.predict(table["body"]))
    pd.testing.assert_frame_equal(
        scored.drop(columns="caution").reset_index(drop=True),
        expected,
        atol=1e-5,
        check_dtype=False,
    )


def test_thresholds_share_one_line_beside_a_question_that_has_none(cli, train, tmp_path):
    rows = [
        (f"word{n % 3} thing{n % 2} {n}", "a", ("no", "yes")[n % 2], ("no", "yes")[n % 3 == 0])
        for n in range(90)
    ]
    table = pd.DataFrame(rows, columns=["text", "annotator", "spam", "rude"])
    table["topic"] = ["news", "sport", "food"] * 30
    data = annobert.read(table, questions=["spam", "rude", "topic"])
    train(data, out=tmp_path / "model")
    first, second = cli("predict", tmp_path / "model", "--text", "word1").err.splitlines()
    assert "spam 0." in first and "rude 0." in first and second.startswith("'topic'")
