"""Exports and sheets that are easy to misread. Each gives the right votes, or asks."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import pandas as pd
import pytest
from helpers import COMMAND, FIXTURES, advice, read_as_advised, triples, votes, write_rows

import annobert
from annobert import AnnoBERTError, limits
from annobert.training.splitting import partition

UNTIDY = FIXTURES / "untidy"
TABLES = UNTIDY / "tables"
HEADER = ("text", "annotator", "label")


def inputs(name):
    return sorted(path for path in (UNTIDY / name).iterdir() if path.name != "expected.csv")


def expected(name):
    return sorted(pd.read_csv(UNTIDY / name / "expected.csv", dtype=str).itertuples(False, None))


@pytest.mark.parametrize(
    "name",
    [
        "labelstudio_project_each",
        "doccano_csv_with_comment",
        "mturk_several_texts_per_hit",
        "potato2_user_state",
        "potato2_room_csv",
        "potato2_machine_rater",
        "potato1_multirate_steady_annotator",
    ],
)
def test_an_export_reads_with_no_options(name):
    data = annobert.read(inputs(name))
    assert triples(data) == expected(name) and len(data.items) == 4


@pytest.mark.parametrize("name", ["labelstudio_own_installs_json", "prodigy_file_each_no_session"])
def test_where_only_the_file_says_who_voted_it_asks(name):
    assert triples(read_as_advised(inputs(name))) == expected(name)


def test_one_persons_file_alone_and_two_exports_of_one_project(tmp_path):
    assert annobert.read(inputs("prodigy_file_each_no_session")[0]).annotators == ["ana"]
    export = inputs("labelstudio_own_installs_json")[0]
    later = export.read_text().replace("2026-01-01", "2026-02-01", 1).replace("good", "bad", 1)
    (tmp_path / "later.json").write_text(later)
    merged = annobert.read([tmp_path / "later.json", export])
    assert len(merged.votes) == 4 and ("The tea was lovely today", "1", "bad") in triples(merged)


def test_equal_texts_with_different_contexts_stay_apart(tmp_path):
    for at, path in enumerate(inputs("labelstudio_project_each")[:2]):
        changed = path.read_text().replace(
            '"text": "The tea', f'"context": "c{at}", "text": "The tea'
        )
        (tmp_path / path.name).write_text(changed)
    data = annobert.read(tmp_path)
    assert len(data.items) == 5 and any("same text" in note for note in data.notes)


def test_a_machine_rater_can_be_included():
    (note,) = (
        one
        for one in annobert.read(inputs("potato2_machine_rater")).notes
        if one.startswith("Left out")
    )
    assert len(annobert.read(inputs("potato2_machine_rater"), **advice(note)[0]).votes) == 16


def test_a_label_map_can_name_the_blank():
    notes = " ".join(annobert.read(TABLES / "blank_reason.csv", label="reason").notes)
    for options in (advice(notes)[0], {"label_map": {"": "fine"}}):
        data = annobert.read(TABLES / "blank_reason.csv", label="reason", **options)
        assert data.votes["label"].eq("fine").sum() == 100 and data.left_out.empty


@pytest.mark.parametrize("options", [{}, {"gold": "hostile"}])
def test_appens_aggregated_report(options):
    gold = annobert.read(TABLES / "appen_aggregated.csv", **options).items["gold"]
    assert (len(gold), gold.eq("1").sum()) == (140, 40)


def test_two_studies_that_both_have_a_label_1():
    assert len(read_as_advised([TABLES / "study_a.csv", TABLES / "study_b.csv"]).annotators) == 4


def test_an_appeal_overturns_a_removal():
    tied = annobert.read(TABLES / "appeal.csv").items.query("tied")
    data = annobert.read(TABLES / "appeal.csv", gold_from="latest")
    assert list(data.items.set_index("item").loc[tied["item"], "gold"]) == ["approve"] * 5
    for own, setting in ((data, "data"), (annobert.read(TABLES / "appeal.csv"), "latest")):
        pool = partition(
            own, annobert.Settings(gold_from=setting, folds=2, hold_out_test=False)
        ).pool
        assert (
            list(pool.votes.loc[pool.votes["item"].isin(tied["item"]), "label"]) == ["approve"] * 5
        )


def test_the_test_split_is_the_same_items_for_each_months_model():
    months = [TABLES / "month1.csv", TABLES / "month2.csv"]
    models = [
        annobert.train(months[0], model="tfidf"),
        annobert.train(months[1], model="tfidf", hold_out_test=False),
    ]
    first, second = (annobert.evaluate(one, months[1], "test", baselines=False) for one in models)
    assert first["items"] == second["items"] == second["trained_on_items"]
    assert (
        first["trained_on_items"] == 0
        and first["per_class"]["remove"]["items"] == second["per_class"]["remove"]["items"]
    )


def test_a_stray_cell_in_the_last_corner_takes_little_memory():
    import openpyxl  # noqa: F401  Tracing its import would be slow, and would count.

    tracemalloc.start()
    try:
        assert len(annobert.read(TABLES / "stray_corner.xlsx").votes) == 20
        assert tracemalloc.get_traced_memory()[1] < 2**27
    finally:
        tracemalloc.stop()


def changed_vote(first, second, *others):
    rows = [("t", "a", "rude", first), ("t", "a", "fine", second)]
    rows += [(f"u{at}", "a", "fine", time) for at, time in enumerate(others)]
    return pd.DataFrame(rows, columns=[*HEADER, "timestamp"])


@pytest.mark.parametrize(
    ("times", "label"),
    [
        (("2024-04-02T10:00:00Z", "2024-03-10T10:00:00Z"), "rude"),
        (("02/04/2024", "10/03/2024", "25/03/2024"), "rude"),
        (("02.04.2024 09:00", "10.03.2024 09:00", "25.03.2024 09:00"), "rude"),
        (("02/04/24", "10/03/24", "03/25/24"), "fine"),
        (("1712052000", "1710064800"), "rude"),
        (("2 April 2024", "10 March 2024"), "rude"),
        (("05/05/2024", "03/03/2024"), "rude"),
    ],
)
def test_the_later_vote_counts_wherever_its_row_is(times, label):
    for table in (changed_vote(*times), changed_vote(*times)[::-1]):
        assert ("t", "a", label) in triples(annobert.read(table))


def test_dates_that_decide_a_vote_and_cannot_tell_are_asked_about():
    table = changed_vote("02/04/2024", "10/03/2024")
    assert triples(read_as_advised(table)) == [("t", "a", "rude")]
    assert triples(annobert.read(table, date_order="mdy")) == [("t", "a", "fine")]
    assert triples(read_as_advised(changed_vote("today", "yesterday"), time="timestamp")) == [
        ("t", "a", "fine")
    ]


def test_the_latest_weeks_can_be_held_out():
    days = pd.date_range("2026-01-01", periods=70).astype(str)
    table = votes(*((f"t{n}", "a", str(n % 2)) for n in range(70))).assign(date=days)
    items = annobert.read(table, test_weeks=2).items
    assert list(items.query("split == 'test'")["text"]) == [f"t{n}" for n in range(56, 70)]


def test_many_disagreeing_repeats_are_probably_other_people():
    table = votes(*((f"t{n}", "crowd", str((n + k) % 2)) for n in range(10) for k in range(3)))
    assert len(read_as_advised(table).votes) == 30
    assert len(annobert.read(table, repeats="latest").votes) == 10


def test_a_column_that_may_say_who_voted_is_asked_about():
    table = votes(*((f"t{n}", who, str(n % 2)) for n in range(6) for who in "ab"))
    assert read_as_advised(table.rename(columns={"annotator": "initials"})).annotators == ["a", "b"]


def test_a_rater_who_typed_y_and_n_counts_and_unused_columns_are_named(cli, tmp_path):
    rows = [(f"t{n}", *[("no", "yes")[n % 2]] * 2, "ny"[n % 2], f"s{n}") for n in range(6)]
    path = write_rows(tmp_path / "s.csv", [("text", "Ann", "Bob", "Cy", "link"), *rows])
    data = annobert.read(path)
    assert (data.annotators, data.classes) == (["Ann", "Bob", "Cy"], ("no", "yes"))
    assert "columns not used: 'link'" in cli("check", path).out


def test_dashes_in_a_wide_sheet_are_no_lost_rows(tmp_path):
    rows = [("text", "A", "B", "C"), ("t", "rude", "rude", "-"), ("u", "-", "fine", "fine")]
    data = annobert.read(write_rows(tmp_path / "s.csv", rows))
    assert len(data.votes) == 4 and data.left_out.empty


def test_an_unquoted_tsv_keeps_the_rows_between_two_quotes(tmp_path):
    rows = [('"Well then', "a", "x"), ("middle", "a", "y"), ('so she said"', "a", "x")]
    (tmp_path / "v.tsv").write_text("".join("\t".join(row) + "\n" for row in (HEADER, *rows)))
    assert triples(annobert.read(tmp_path / "v.tsv")) == sorted(rows)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl"])
def test_what_check_writes_reads_back_the_same(suffix, cli, tmp_path):
    starts = ["@", "+", "'@", "=", "-", "'"]
    rows = [
        (f"{starts[n % 6]}text {n}", who, ["+yes", "@no"][n % 2])
        for n in range(60)
        for who in ("@a", "+b")
    ]
    source = tmp_path / "in.parquet"
    votes(*rows).assign(item_id=[f"@{n // 2}" for n in range(120)]).to_parquet(source)
    cli("check", source, "--out", tmp_path / f"tidy.{suffix}")
    before, after = annobert.read(source), annobert.read(tmp_path / f"tidy.{suffix}")
    pd.testing.assert_frame_equal(before.items, after.items)
    pd.testing.assert_frame_equal(before.votes, after.votes)


def test_a_no_break_space_in_one_copy_of_a_text(tmp_path):
    header = ("id", "annotator", "annotation_id", "lead_time", "text", "tone")
    rows = [(1, 1, 1, 2, "so very nice", "fine"), (1, 2, 2, 2, "so\u00a0very nice", "rude")]
    data = annobert.read(write_rows(tmp_path / "export.csv", [header, *rows]))
    assert (len(data.items), len(data.votes)) == (1, 2)


@pytest.mark.parametrize("titles", [51, 300])
def test_too_many_title_rows_name_the_limit(titles, tmp_path):
    path = write_rows(tmp_path / "v.csv", [*[("A title",)] * titles, HEADER, ("t", "a", "x")])
    with pytest.raises(AnnoBERTError, match=f"limit is {limits.ROWS_ABOVE_HEADER} rows"):
        annobert.read(path)


@pytest.mark.parametrize(
    ("pairs", "words"),
    [
        (["xy", "yx"] * 10, "less than chance"),
        (["xx"] * 46 + ["xy", "yx"] * 2, "96% of the votes"),
        (["xx", "yy", "x"], "1 item with one vote"),
    ],
)
def test_check_says_what_alpha_means(pairs, words, cli, tmp_path):
    rows = [
        (f"t{n}", who, label)
        for n, pair in enumerate(pairs)
        for who, label in zip("ab", pair, strict=False)
    ]
    printed = cli("check", write_rows(tmp_path / "v.csv", [HEADER, *rows])).out
    assert words in printed


def test_piped_output_is_utf8_with_clean_line_ends(saved):
    command = [*COMMAND, "predict", saved("tfidf")[0], "--text", "Nice 😀"]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert "Nice 😀".encode() in printed and b"\r" not in printed


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_standard_output_is_one_message(sample_file):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(
            [*COMMAND, "check", sample_file], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert done.returncode == 2 and done.stderr.splitlines()[-1].startswith(
        "Error: Cannot use standard"
    )


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the size of files")
def test_a_full_disk_for_xlsx_is_one_message(sample_file, tmp_path):
    import resource

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    command = [*COMMAND, "check", sample_file, "--out", tmp_path / "t.xlsx"]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=small_disk)
    assert done.returncode == 2 and "Traceback" not in done.stderr and not any(tmp_path.iterdir())


def test_a_saved_threshold_of_55_is_refused(tmp_path):
    file = shutil.copytree(FIXTURES / "format_1" / "tfidf", tmp_path / "m") / "annobert.json"
    manifest = json.loads(file.read_text())
    file.write_text(json.dumps(manifest | {"rule": {"threshold": 55}}))
    with pytest.raises(AnnoBERTError, match="threshold"):
        annobert.load(file.parent)


def test_what_a_folder_holds_besides_is_named(said, tmp_path):
    write_rows(tmp_path / "votes.csv", [HEADER, ("t", "a", "x")])
    (tmp_path / "more votes.ods").touch()
    annobert.read(tmp_path)
    assert "'more votes.ods'" in said()
