"""What the report says, against counts made here from the votes, on data of every kind."""

import html
import json
import re
from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from helpers import crowd, votes, write_rows
from hypothesis import given
from hypothesis import strategies as st

import annobert
from annobert.data.coded import Coded
from annobert.demo import two_question_votes
from annobert.reporting.model_section import _curve
from annobert.support.wording import percent

WORDS = [
    f"{one}{other}"
    for one in ("sun", "rain", "moon", "sea")
    for other in ("side", "fall", "light", "way")
]
SLIPS = (
    r"\b((\d+) to \2 votes|nan|inf|None\b(?! of)|1 (text|vote|annotator|pair|row)s|1 of 1 a\w+)\b"
    r"|[a-z]\.[A-Z]"
)
TWO, THREE = {"fine": 0.6, "rude": 0.4}, {"spam": 0.2, "abuse": 0.3, "fine": 0.5}
# The classes with their rates, the number of people, and the fewest and most votes on a text.
KINDS = {
    "two classes": (TWO, 6, (2, 5)),
    "no ids": (THREE, 0, (3, 3)),
    "one annotator": (TWO, 1, (1, 1)),
    "no overlap": (TWO, 4, (1, 1)),
    "a rare class": ({"fine": 0.95, "rude": 0.05}, 8, (3, 4)),
    "three classes": (THREE, 5, (1, 4)),
    "a scale": ({"1": 0.3, "2": 0.2, "3": 0.2, "5": 0.3}, 5, (3, 3)),
    "a crowd": (TWO, 120, (3, 3)),
}


def generated(kind, seed, items=200):
    rates, people, (least, most) = KINDS[kind]
    random, rows = np.random.default_rng(seed), []
    for item in range(items):
        truth = random.choice(len(rates), p=list(rates.values()))
        cue = "abcd"[truth] * int(random.random() < 0.8)
        text = f"{' '.join(random.choice(WORDS, 3))} cue{cue} n{item}"
        for who in random.permutation(people or 9)[: random.integers(least, most + 1)]:
            label = (
                truth
                if random.random() < 0.7
                else random.choice(len(rates), p=list(rates.values()))
            )
            rows.append((text, f"p{who}" if people else "", list(rates)[label]))
    return votes(*rows)


class Page:
    """A report's text, by the id of each section."""

    def __init__(self, data, folder, **options):
        annobert.report(data, folder / "r.html", overwrite=True, **options)
        source = (folder / "r.html").read_text("utf-8")
        body, _, rest = source.partition('<script type="application/json" id="payload">')
        self.payload = json.loads(rest.partition("</script>")[0])
        self.text = plain(body.partition("<body>")[2])
        self.source = dict(re.findall(r'<section id="(.*?)">(.*?)</section>', body, re.DOTALL))

    def __getitem__(self, section):
        return plain(self.source[section])

    def rows(self, section):
        rows = re.findall(r"<tr>(.*?)</tr>", self.source[section], re.DOTALL)
        cells = [re.findall(r"<td.*?>(.*?)</td>", row, re.DOTALL) for row in rows]
        return [list(map(plain, row)) for row in cells if row]


def plain(source):
    joined = re.sub(r"</?(bdi|b|a|code)\b.*?>", "", source)
    return " ".join(html.unescape(re.sub(r"<.*?>", " ", joined)).split())


def is_about(shown, value):
    """Whether the first figure in `shown` is `value`, to the digits that it has."""
    figure = re.search(r"[-+]?\d+(\.(\d+))?", shown)
    return abs(float(figure[0]) - value) <= 0.5001 * 10.0 ** -len(figure[2] or "")


def check_claims(page, table, ending=""):
    cast = defaultdict(list)
    for text, who, label in table[["text", "annotator", "label"]].itertuples(index=False):
        cast[text].append((who, label))
    counts = {text: Counter(label for _, label in own) for text, own in cast.items()}
    tops = {text: own.most_common(2) for text, own in counts.items()}
    gold = {text: top[0][0] for text, top in tops.items() if top[1:] == [] or top[0][1] > top[1][1]}
    sizes = [len(own) for own in cast.values()]
    several, disputed = (
        sum(size > 1 for size in sizes),
        sum(len(own) > 1 for own in counts.values()),
    )

    if several:
        said = page[f"findings{ending}"].partition(f"differ on {disputed} of {several} texts with")
        assert is_about(said[2], 100 * disputed / several)
        assert len(page.rows(f"disputed{ending}")) == disputed
    else:
        assert "Agreement cannot be measured" in page[f"findings{ending}"]
    spread = f"{min(sizes)} to " * (min(sizes) < max(sizes)) + f"{max(sizes)} vote"
    assert f"Each text has {spread}" in page[f"data{ending}"]
    tied = re.search(r"agreed label: (\d+)|$", page[f"data{ending}"])[1]
    assert int(tied or 0) == len(cast) - len(gold)
    for label, count, share, agreed in page.rows(f"data{ending}"):
        own = (table["label"] == label).sum()
        assert (count, agreed) == (f"{own:,}", str(list(gold.values()).count(label)))
        assert is_about(share, 100 * own / len(table))
    assert f"most votes on {len(gold)} texts" in page[f"gold{ending}"]
    if table["annotator"].eq("").all():
        assert "no ids" in page[f"findings{ending}"] and f"audit{ending}" not in page.source
    else:
        check_people(page, cast, ending)
    assert not re.search(SLIPS, page.text)
    return gold


def check_people(page, cast, ending):
    by_person = defaultdict(dict)
    for text, own in cast.items():
        for who, label in own:
            by_person[who][text] = label
    rows = page.rows(f"audit{ending}")
    assert {row[0]: int(row[2]) for row in rows} == {n: len(own) for n, own in by_person.items()}
    for flag, words in {"careless": "may not have read", "cannot tell": "cannot be judged"}.items():
        if rows[1:] and (flagged := sum(row[1].startswith(flag) for row in rows)):
            who = f"{flagged} of {len(rows)}" if flagged < len(rows) else "The"
            assert f"{who} annotators {words}" in page[f"findings{ending}"]
    if "Agreement" in page[f"audit{ending}"] and "leaves out" not in page[f"audit{ending}"]:
        for name, *_, leaning, agreement in rows:
            pairs = [
                (label, others)
                for text, label in by_person[name].items()
                if (others := [theirs for who, theirs in cast[text] if who != name])
            ]
            shares = [others.count(label) / len(others) for label, others in pairs]
            gaps = [
                severity(page, ending, one) - np.mean([severity(page, ending, o) for o in others])
                for one, others in pairs
            ]
            assert is_about(agreement, 100 * np.mean(shares)) and is_about(
                leaning, 100 * np.mean(gaps)
            )
    charts = page.payload[int(ending.lstrip("-") or 0)]["charts"]
    for name in {"agreement", "topics"} & set(charts):
        assert all(any(cell is not None for cell in row) for row in charts[name]["data"][0]["z"])
    if "agreement" in charts:
        names, grey = charts["agreement"]["layout"]["yaxis"]["ticktext"], Counter()
        for one, other in combinations((by_person[name] for name in names), 2):
            shared = one.keys() & other.keys()
            labels = {own[text] for own in (one, other) for text in shared}
            grey["5 texts" if len(shared) < 5 else "undefined"] += (
                len(shared) < 5 or len(labels) < 2
            )
        said = re.findall(r"(5 texts|undefined): (\d+) pair", page[f"agreement{ending}"])
        assert {why: int(count) for why, count in said} == +grey


def severity(page, ending, label):
    """As the audit's own words define it."""
    about = page.source[f"audit{ending}"][:900]
    if "of the scale" in about:
        return (int(label) - 1) / 4
    named = re.search(r"(call|commonest,) &#39;(\w+)", about)
    return (label == named[2]) == (named[1] == "call")


def check_model(page, model, data, gold, ending=""):
    test = data.items.loc[data.items["split"] == "test", "text"].tolist()
    pairs = Counter(
        (gold[text], said)
        for text, said in zip(test, model.predict(test)["label"], strict=True)
        if text in gold
    )
    classes, total = data.classes, pairs.total()
    assert f"scored on {len(test)} texts" in page[f"model{ending}"]
    table = [[str(pairs[one, other]) for other in classes] for one in classes]
    assert page.rows(f"model{ending}")[1 : len(classes) + 1] == table
    right = sum(pairs[one, one] for one in classes)
    sizes = {one: sum(pairs[one, other] for other in classes) for one in classes}
    if sizes.get(positive := data.positive):
        caught, wanted = pairs[positive, positive], sizes[positive]
        alarms = total - right - (wanted - caught)
        said = f"{caught} of {wanted}. It wrongly flags {alarms} of the other {total - wanted}."
        curve = page.payload[int(ending.lstrip("-") or 0)]["curve"]
        assert (
            f"{caught} caught, {wanted - caught} missed, {alarms} " in curve["said"][curve["start"]]
        )
        assert len(set(curve["labels"])) == len(curve["thresholds"])
    else:
        said = f"That is {right} of {total}. Always giving the commonest label would match "
        assert is_about(
            page[f"findings{ending}"].partition(said)[2], 100 * max(sizes.values()) / total
        )
    assert said in page[f"findings{ending}"]
    assert f"checked {total} of {len(gold)} gold labels" in page[f"gold{ending}"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_figure_is_true_with_and_without_a_model(kind, tmp_path):
    seed = list(KINDS).index(kind)
    table = generated(kind, seed)
    data = annobert.read(table, annotator_from="none") if kind == "no ids" else annobert.read(table)
    alone = Page(data, tmp_path)
    gold = check_claims(alone, table)
    assert f"200 texts, {len(table)} votes" in alone.text
    assert "No gold label was checked" in alone["gold"] and "looks wrong" not in alone.text
    model = annobert.train(data, model="tfidf", folds=1)
    page = Page(data, tmp_path, model=model)
    check_model(page, model, data, gold)
    for section in set(alone.source) - {"findings", "gold"}:
        assert page[section] == alone[section]


def test_each_of_many_questions_has_its_own_figures(tmp_path):
    tables = {
        kind: generated(kind, 1, 120)
        for kind in ("two classes", "a scale", "one annotator", "a rare class")
    }
    whole = pd.concat(table.assign(question=kind) for kind, table in tables.items())
    data = annobert.read(whole, question_column="question")
    page = Page(data, tmp_path)
    for at, name in enumerate(data.questions):
        check_claims(page, tables[name], f"-{at}" * bool(at))


def test_a_model_of_several_questions_is_scored_on_each(two_questions, tmp_path):
    table, model = two_question_votes(), annobert.load(two_questions)
    data = annobert.read(table)
    page = Page(data, tmp_path, model=model)
    for name, ending in zip(data.questions, ("", "-1"), strict=True):
        gold = check_claims(page, table.assign(label=table[name]), ending)
        check_model(page, model[name], data[name], gold, ending)


@given(st.integers(1, 10**6), st.data())
def test_only_none_reads_as_none_and_only_all_as_all(size, draw):
    count = draw.draw(st.sampled_from([0, 1, size - 1, size]) | st.integers(0, size))
    shown = percent(count / size)
    assert is_about(shown, 100 * count / size)
    assert [float(shown[:-1]) == end for end in (0, 100)] == [count == 0, count == size]


def test_a_repeated_row_counts_once_however_many_questions_it_answers(tmp_path):
    table = two_question_votes()[:300]
    page = Page(pd.concat([table, table[:20]]), tmp_path)
    assert re.findall(r"(\d+) rows did not count", page.text) == ["20"]
    assert "kept 300 of 320 rows" in page["files"] and " 40 " not in page["files"]


def test_pairs_who_share_many_texts_and_never_vary_are_not_said_to_share_too_few(tmp_path):
    table = crowd(0, people=2)[0]
    quiet = votes(*((f"t{n}", who, "c0") for n in range(300) for who in "abc"))
    page = Page(pd.concat([table, quiet]), tmp_path)
    assert "undefined: 3 pairs" in page["agreement"] and "sharing under" not in page["agreement"]


def test_there_is_no_map_of_kappas_that_are_all_near_zero(tmp_path):
    rows = [(f"t{n}", f"p{at}", str(int(n % 50 == at))) for n in range(500) for at in range(5)]
    page = Page(votes(*rows[:-30], ("t0", "p9", "1")), tmp_path)
    assert (
        "There is no map" in page["map"] and "agree little on which texts are not '0'" in page.text
    )


def test_a_crowd_with_few_votes_each_gets_words_and_no_empty_chart(tmp_path):
    page = Page(generated("a crowd", 0, items=60), tmp_path)
    assert set(page.payload[0]["charts"]) == {"audit"}
    assert all("nothing to draw" in page[section] for section in ("topics", "agreement"))


def test_gold_is_called_checked_only_if_it_can_differ_from_the_votes(tmp_path):
    table = generated("a scale", 0, items=60)
    most = table.groupby("text")["label"].transform(lambda own: own.mode()[0])
    copied = Page(table.assign(gold=most), tmp_path)["gold"]
    assert "may have come from the votes" in copied and "No gold label was checked" in copied
    least = table.groupby("text")["label"].transform(lambda own: own.value_counts().index[-1])
    judged = Page(table.assign(gold=most.mask(table.index < 30, least)), tmp_path)["gold"]
    assert "votes checked 60 gold labels" in judged and "None of those that were checked" in judged
    unused = Page(table.assign(hard_label=np.where(most > "2", "bad", "good")), tmp_path)
    assert "gold labels were not used" in unused["findings"] and "“hard_label”" in unused["gold"]


def test_folds_let_a_model_check_the_gold_that_it_learnt(tmp_path):
    data = annobert.read(generated("one annotator", 0))
    said = Page(data, tmp_path, model=annobert.train(data, model="tfidf", folds=3))["gold"]
    assert int(re.search(r"checked (\d+) of 200", said)[1]) > 150 and "unless" not in said


@pytest.fixture
def decisions(tmp_path):
    rows = [
        (f"{text} {n}", who, label)
        for n in range(20)
        for who in "ab"
        for text, label in (("You stupid idiot", "remove"), ("Thanks a lot", "keep"))
    ]
    return write_rows(tmp_path / "log.csv", [("text", "annotator", "label"), *rows])


def test_a_ready_model_keeps_the_users_words_and_says_what_it_was_asked(ready, decisions, tmp_path):
    page = Page(decisions, tmp_path, model=ready)
    assert "of the 'remove' texts" in page["findings"] and "asked 'toxicity'" in page["findings"]
    assert "Its “yes” stands for your “remove”" in page["model"] and "Says remove" in page["audit"]
    assert len(re.findall(r"\byes\b", page.text)) == page.text.count("Its “yes”")


def test_labels_that_a_model_joins_are_named_and_stay_apart_for_the_people(tmp_path):
    table = generated("a scale", 0)
    model = annobert.train(annobert.read(table, label_map="<3=fine,*=rude"), model="tfidf")
    page = Page(table, tmp_path, model=model)
    assert (
        "Its “rude” stands for your “3”, “5”" in page["model"] and "Rates higher" in page["audit"]
    )


def test_question_chooses_among_the_models_and_the_datas(cli, decisions, tmp_path):
    two_question_votes()[:200].to_csv(two := tmp_path / "two.csv", index=False)
    out, ready = ["--out", tmp_path / "r.html", "--overwrite"], ["--model", "builtin:moderation-en"]
    refused = cli("report", two, *ready, *out, status=2).err
    cli(
        "report",
        two,
        *ready,
        *out,
        *[
            word.strip("'")
            for pair in re.findall(r"(--questions?) ('\w+')", refused)
            for word in pair
        ],
    )
    cli("report", decisions, *ready, *out, "--question", "insult")
    assert "its question “<bdi>insult" in (tmp_path / "r.html").read_text("utf-8")
    cli("report", two, *out, "--question", "Sarcasm")
    body = (tmp_path / "r.html").read_text("utf-8")
    assert "Findings on <bdi>sarcasm" in body and body.count("<article") == 1
    assert "'sarcasm'" in cli("report", two, *out, "--question", "irony", status=2).err


@pytest.mark.parametrize("threshold", [0.4973, 0.5, 0.001])
def test_the_models_own_threshold_is_one_step_of_the_slider(threshold):
    data = Coded(annobert.read(generated("one annotator", 0, items=20)))
    curve = _curve(data, np.linspace(0, 1, 20), threshold)
    assert curve["thresholds"][curve["start"]] == threshold
    assert len({float(label) for label in curve["labels"]} - {0}) == len(curve["thresholds"])
