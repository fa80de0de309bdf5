"""Tables as people save and type them."""

import json

import pandas as pd
import pytest
from helpers import triples, votes, write_rows
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert import AnnoBERTError, limits
from annobert.io.writing import write_table

HEADER = ("text", "annotator", "label")
CLEAN = [("Hello, you", "007", "rude"), ("Hello, you", "NA", "fine"), ('a "b"; c', "007", "fine")]

texts = st.text('ab ,;"\t\n|=é😀', max_size=12).map(
    lambda middle: f"x{middle}y{len(middle.encode())}{middle.encode().hex()}"
)
tables = st.dictionaries(
    st.tuples(texts, st.sampled_from(["007", "7", "NA", "null", "a b"])),
    st.sampled_from(["rude", "fine"]),
    min_size=1,
    max_size=8,
).map(lambda cast: sorted((*pair, label) for pair, label in cast.items()))


@given(
    tables, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.randoms()
)
def test_any_way_of_saving_gives_the_same_votes(tmp_path_factory, rows, mark, end, titled, random):
    untidy = [(text, f" {who} ", random.choice([label, f"{label} "])) for text, who, label in rows]
    random.shuffle(untidy)
    untidy.insert(random.randrange(len(untidy) + 1), ("", "", ""))
    top = [("Votes, spring",), ()] if titled else []
    path = tmp_path_factory.mktemp("table") / "votes.csv"
    write_rows(
        path, [*top, ("Text ", "ANNOTATOR", "Label"), *untidy], delimiter=mark, lineterminator=end
    )
    assert triples(annobert.read(path)) == rows


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
def test_each_container_reads_back_and_is_not_replaced_unasked(suffix, tmp_path):
    path = tmp_path / f"votes.{suffix}"
    write_table(votes(*CLEAN), path, overwrite=False)
    with pytest.raises(AnnoBERTError, match="overwrite=True"):
        write_table(votes(), path, overwrite=False)
    assert triples(annobert.read(path)) == sorted(CLEAN)


def test_a_formula_stays_text_in_a_spreadsheet(tmp_path):
    from openpyxl import load_workbook

    table = pd.DataFrame({"text": ["=1+1", "@a", "-1"]}, dtype=str)
    for suffix in ("xlsx", "csv"):
        write_table(table, tmp_path / f"out.{suffix}", overwrite=False)
    cell = load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    assert (tmp_path / "out.csv").read_text("utf-8-sig").split() == ["text", "'=1+1", "'@a", "-1"]


def test_frames_and_hugging_face_datasets():
    from datasets import Dataset

    assert triples(annobert.read(Dataset.from_pandas(votes(*CLEAN)))) == sorted(CLEAN)
    assert triples(annobert.read([votes(*CLEAN[:1]), votes(*CLEAN[1:])])) == sorted(CLEAN)


def test_spellings_of_a_label_are_one_class():
    rows = [("t", "a", "1"), ("t", "b", "1.0"), ("u", "a", "0"), ("u", "b", " 0 ")]
    assert annobert.read(votes(*rows)).classes == ("0", "1")
    rows = [("t", "a", "rude"), ("t", "b", "RUDE"), ("u", "a", "rude"), ("u", "b", "fine")]
    rows += [("v", "a", "rude."), ("v", "b", "\uff52ude")]
    assert annobert.read(votes(*rows)).classes == ("fine", "rude")


def test_a_wide_sheet_with_blanks(tmp_path):
    rows = [("text", "A", "B", "C"), ("t1", "rude", "rude", ""), ("t2", "fine", "", "fine")]
    result = annobert.check(write_rows(tmp_path / "s.csv", [*rows, ("t3", "", "rude", "rude")]))
    assert (result["classes"], result["votes"], result["alpha"]) == (["fine", "rude"], 6, 1)


def test_texts_join_votes_by_id(tmp_path):
    write_rows(tmp_path / "texts.csv", [("item_id", "text", "gold", "split"), (1, "t", 1, "val")])
    write_rows(tmp_path / "votes.csv", [("item_id", "worker_id", "label"), (1, 5, 0), (1, 6, 1)])
    data = annobert.read(tmp_path)
    assert triples(data) == [("t", "5", "0"), ("t", "6", "1")]
    assert data.items[["gold", "split"]].to_numpy().tolist() == [["1", "dev"]]


@pytest.mark.parametrize("order", [1, -1])
def test_a_tie_has_no_gold_in_either_order(order):
    from annobert.data.coded import Coded

    data = annobert.read(votes(*[("t", "a", "rude"), ("t", "b", "fine")][::order]))
    assert data.items["tied"].all() and data.items["gold"].isna().all()
    assert (data.classes, data.positive) == (("fine", "rude"), "rude")
    assert Coded(data).shares.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("labels", "positive"),
    [("0 1 1", "1"), ("nothate hate hate", "hate"), ("no yes yes", "yes"), ("cat cat dog", "dog")],
)
def test_the_positive_class(labels, positive):
    rows = [(f"t{at}", "a", label) for at, label in enumerate(labels.split())]
    assert annobert.read(votes(*rows)).positive == positive


def test_a_text_keeps_its_split_as_the_data_grows():
    rows = [(f"text {n}", "a", str(n % 2)) for n in range(400)]
    small, large = (annobert.read(votes(*some)).items for some in (rows[:200], rows[::-1]))
    both = small.merge(large, on="text")
    assert both["split_x"].equals(both["split_y"])
    assert 0.08 < large["split"].eq("test").mean() < 0.22


def test_a_label_map_turns_ratings_into_classes():
    rows = [("t", who, label) for who, label in zip("abcd", ["-3", "-1", "0", "1"], strict=True)]
    assert annobert.read(votes(*rows)).ordered
    data = annobert.read(votes(*rows), label_map="<0=abusive,*=fine")
    assert list(data.votes["label"]) == ["abusive", "abusive", "fine", "fine"]


def test_groups_from_a_column_or_a_file(tmp_path):
    expected = {"x": ["007"], "y": ["NA"]}
    assert annobert.read(votes(*CLEAN).assign(team=list("xyx")), groups="team").groups == expected
    file = write_rows(tmp_path / "g.csv", [("annotator", "group"), ("007", "x"), ("NA", "y")])
    assert annobert.read(votes(*CLEAN), groups=file).groups == expected


def test_another_encoding_names_the_option(tmp_path):
    path = tmp_path / "votes.csv"
    for encoding in ("cp1252", "utf-16"):
        path.write_text("text,annotator,label\ncafé,a,x\n", encoding=encoding)
        with pytest.raises(AnnoBERTError, match="encoding="):
            annobert.read(path)
        assert triples(annobert.read(path, encoding=encoding)) == [("café", "a", "x")]


DEEP = json.dumps({"text": "t", "annotator": "a", "label": "x"})[:-1] + ', "d": '
LONG = "x" * (limits.TEXT_CHARACTERS + 1)
DECIMALS = "".join(f"t{n},a,0.{n:04}1\n" for n in range(2000))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.csv", None, "Check the path"),
        ("v.csv", "", "empty"),
        ("v.csv", "text,annotator,label\n", "empty"),
        ("v.csv", "text\nt\n", "label="),
        ("v.csv", "text,annotator\nt,a\n", "label="),
        ("v.csv", "text,annotator,tone,mood\nt,a,x,p\nu,a,y,q\n", "'tone', 'mood'"),
        ("v.csv", "text,annotator,label,split\nt,a,x,later\n", "row 2.*'later'"),
        ("v.csv", "id,text,annotator,label\n1,t,a,x\n1,u,b,x\n", "row 3"),
        ("v.csv", f"text,annotator,label\n{LONG},a,x\n", "100,000"),
        ("v.csv", f"text,annotator,label\n{DECIMALS}", "does not look like classes"),
        ("v.jsonl", DEEP + "[" * 40 + "]" * 40 + "}", "nested"),
        ("v.jsonl", DEEP + "[" * 10**5 + "]" * 10**5 + "}", "nested"),
        ("v.jsonl", '{"text": "t"}\n{"text": \n', "line"),
        ("v.xlsx", "not a workbook", "xlsx"),
        ("v.parquet", "not parquet", "Parquet"),
        ("v.xls", "old", "Save it as xlsx"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_input_names_its_cause(name, content, message, tmp_path):
    if content is not None:
        (tmp_path / name).write_text(content)
    with pytest.raises(AnnoBERTError, match=message):
        annobert.read(tmp_path / name)


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "v.csv").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(AnnoBERTError, match="limit"):
        annobert.read(tmp_path / "v.csv")
