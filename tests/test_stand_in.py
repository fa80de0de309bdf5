"""Machines as voters: whether one may stand in, and that its votes reach nothing about people."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import crowd, votes
from scipy import stats

import annobert
from annobert import AnnoBERTError

LABELS = {"classes": ["fine", "rude", "spam"], "scale": [0.1, 0.2, 0.3, 0.7]}


def generated(kind, seed):
    """People of mixed skill and workload, and three machines that each skip some texts."""
    random, labels = np.random.default_rng(seed), LABELS[kind]
    truth = random.integers(len(labels), size=160)
    voters = {f"p{at}": (random.uniform(0.5, 0.9), random.uniform(0.15, 0.8)) for at in range(7)}
    voters |= {"good": (0.95, 0.9), "middling": (0.6, 0.9), "blind": (0, 1)}
    return votes(
        *(
            (
                f"t{item}",
                name,
                labels[true if random.random() < skill else random.integers(len(labels))],
            )
            for name, (skill, workload) in voters.items()
            for item, true in enumerate(truth)
            if random.random() < workload
        )
    )


def plainly(people, machine, epsilon, *, is_scale):
    """The winning rate and the advantage, step by step as the method is published."""

    def score(label, others):
        if is_scale:
            return -round(np.sqrt(np.mean([(label - one) ** 2 for one in others])), 9)
        return others.count(label) / len(others)

    chances, advantages = [], []
    for name, own in people.items():
        wins = []
        for text, label in own.items():
            others = [
                theirs[text] for who, theirs in people.items() if who != name and text in theirs
            ]
            if others and text in machine:
                mine, its = score(label, others), score(machine[text], others)
                wins.append((int(mine >= its), int(its >= mine)))
        if len(wins) >= 30:
            leads = [person - its for person, its in wins]
            chances.append(stats.ttest_1samp(leads, epsilon, alternative="less").pvalue)
            advantages.append(np.mean([its for _, its in wins]))
    size = len(chances)
    step = 0.05 / size / sum(1 / rank for rank in range(1, size + 1))
    ranks = [rank for rank, chance in enumerate(sorted(chances), 1) if chance <= rank * step]
    return max(ranks, default=0) / size, np.mean(advantages)


@pytest.mark.parametrize(("seed", "epsilon"), [(0, 0.15), (1, 0.2), (2, 0.1), (3, 0)])
@pytest.mark.parametrize("kind", LABELS)
def test_the_figures_are_those_of_a_plain_computation(kind, seed, epsilon):
    table = generated(kind, seed)
    people = {
        name: dict(zip(own["text"], own["label"], strict=True))
        for name, own in table.groupby("annotator")
    }
    machines = {name: people.pop(name) for name in ("good", "middling", "blind")}
    result = annobert.stand_in(annobert.read(table, machines=list(machines)), epsilon)
    for name, machine in machines.items():
        row, is_scale = result.loc[name], kind == "scale"
        rate, advantage = plainly(people, machine, epsilon, is_scale=is_scale)
        assert (row["winning_rate"], row["advantage"]) == pytest.approx((rate, advantage))
        assert row["passes"] == (rate >= 0.5) == row["finding"].startswith("It passes")
        constants = [dict.fromkeys(machine, label) for label in LABELS[kind]]
        best = max(plainly(people, one, epsilon, is_scale=is_scale) for one in constants)
        assert (row["constant_winning_rate"], row["constant_advantage"]) == pytest.approx(best)
    assert result["advantage"].idxmax() == "good" and not result.loc["blind", "passes"]


def test_it_says_where_a_constant_answer_would_pass_too():
    for rates, is_said in (((0.97, 0.03), True), ((0.5, 0.5), False)):
        row = annobert.stand_in(annobert.read(crowd(0, rates=rates)[0], machines="honest0")).iloc[0]
        assert row["passes"] and row["constant_passes"] == is_said
        assert ("Always answering 'c0' would pass too" in row["finding"]) == is_said


def test_a_machine_that_never_differs_from_anyone_passes():
    data = annobert.read(crowd(0, accuracy=1)[0], machines="honest0")
    assert annobert.stand_in(data).iloc[0, :3].tolist() == [1, 1, True]


def test_too_few_people_or_texts_are_said_to_be_so(cli, tmp_path):
    crowd(0, items=29)[0].to_csv(file := tmp_path / "votes.csv", index=False)
    said = "Nobody has more than 29 such texts"
    assert said in cli("stand-in", file, "--machines", "honest0", status=2).err
    assert said in cli("audit", file, "--machines", "honest0").out
    assert "--machines" in cli("stand-in", file, status=2).err
    pair = annobert.read(crowd(0, people=3, accuracy=1)[0], machines="honest0")
    row = annobert.stand_in(pair).iloc[0]
    assert not row["passes"] and "Only 2 have that many" in row["finding"]
    for epsilon in (-0.1, 15, float("nan"), "0.1"):
        with pytest.raises(AnnoBERTError, match="epsilon"):
            annobert.stand_in(pair, epsilon)


def test_each_machine_has_a_row_for_each_question_in_every_command(cli, tmp_path):
    tables = {
        "tone": generated("classes", 0),
        "stars": generated("scale", 1).query("annotator != 'blind'"),
    }
    whole = pd.concat(own.assign(question=name) for name, own in tables.items())
    whole.to_csv(file := tmp_path / "votes.csv", index=False)
    reading = [file, "--question-column", "question", "--machines", "good,middling,blind"]
    rows = json.loads(cli("stand-in", *reading, "--json", "--out", tmp_path / "test.csv").out)
    found = {(row["machine"], row["question"]): row for row in rows}
    assert len(found) == len(pd.read_csv(tmp_path / "test.csv")) == 6
    alone = annobert.stand_in(annobert.read(tables["stars"], machines="good,middling"))
    assert found["good", "stars"]["advantage"] == alone.loc["good", "advantage"]
    assert found["blind", "stars"]["winning_rate"] is None
    cli("report", *reading, "--out", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8").replace("&#39;", "'")
    for shown in (cli("stand-in", *reading).out, cli("audit", *reading).out, page):
        assert all(row["finding"] in shown for row in rows)
    cli("report", *reading, "--out", tmp_path / "shared.html", "--anonymous")
    page = (tmp_path / "shared.html").read_text("utf-8").partition("</main>")[0]
    assert "middling" not in page and len(set(re.findall(r"Machine [A-Z]{3}\b", page))) == 3


def test_machines_change_nothing_that_is_about_people(ready, tmp_path):
    table = crowd(0, items=80, people=10, accuracy=0.6)[0].replace({"c0": "no", "c1": "yes"})
    table["gender"] = np.where(table["annotator"] < "honest5", "Woman", "Man")
    bots = [f"bot{at}" for at in range(12)]
    # They outvote the people, and also vote on texts that no person saw.
    theirs = votes(*((f"t{n}", bot, "yes") for n in range(120) for bot in bots))
    both = annobert.read(pd.concat([table, theirs.assign(gender="Man")]), machines=bots)
    alone = annobert.read(table)
    gold = both.items.set_index("text")["gold"].dropna()
    assert gold.to_dict() == alone.items.set_index("text")["gold"].dropna().to_dict()
    for name in ("alpha", "kappa", "raw_agreement", "class_votes", "annotators", "pairs"):
        assert annobert.check(both)[name] == annobert.check(alone)[name]
    for function in (
        annobert.consensus,
        annobert.differences,
        annobert.audit,
        lambda data: annobert.audit(data, model=ready),
    ):
        pd.testing.assert_frame_equal(function(both), function(alone))

    def about_people(data):
        annobert.report(data, tmp_path / "r.html", model=ready, overwrite=True)
        page = (tmp_path / "r.html").read_text("utf-8")
        sections = dict(re.findall(r'<section id="(\w+)">(.*?)</section>', page, re.DOTALL))
        cards = re.findall(r'<li><a href="#(?!machines).*', sections.pop("findings"))
        del sections["files"]
        sections.pop("machines", None)
        return sections, cards, re.search(r'id="payload">(.*)', page)[1]

    assert about_people(both) == about_people(alone)


def test_machines_do_not_decide_which_class_is_the_rarer():
    table = crowd(0, items=40)[0]
    theirs = votes(*((f"t{n}", bot, "c1") for n in range(40) for bot in "abcd"))
    both = annobert.read(pd.concat([table, theirs]), machines=list("abcd"))
    assert both.positive == annobert.read(table).positive == "c1"
