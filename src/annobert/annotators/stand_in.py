"""`annobert.stand_in`: the alternative annotator test of Calderon et al. (arXiv 2501.10970)."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from annobert.data.coded import Coded
from annobert.data.dataset import Dataset, each_question, positions, require_ids
from annobert.data.labels import scale_values
from annobert.errors import AnnoBERTError, counted, option, quoted, setting
from annobert.io.read import as_dataset
from annobert.support.arrays import Floats, Ints
from annobert.support.wording import percent

EPSILON = 0.15
LEAST_ITEMS, FEWEST_PEOPLE = 30, 3
_FALSE_DISCOVERIES = 0.05
_PASSING_RATE = 0.5


class Outcome(NamedTuple):
    winning_rate: float = np.nan
    advantage: float = np.nan
    passes: bool = False
    beaten: int = 0
    people: int = 0
    items: int = 0


def stand_in(data: Any, epsilon: float = EPSILON) -> pd.DataFrame:
    """Test whether each machine may stand in for one of the people who voted.

    Each person with 30 items or more is left out in turn. On each of their items, they and the
    machine are scored against the other people, and each wins it if their score is at least the
    other's. The machine beats a person whose lead in wins is clearly under `epsilon`.

    Args:
        data: A Dataset with `machines`, or anything that `read` takes.
        epsilon: The lead that a person may have and still be beaten, since a machine is cheaper.
            The test's authors give 0.2 for experts, 0.15 for skilled people and 0.1 for a crowd.

    Returns:
        A row for each machine. `winning_rate` is the share of the `people` tested that it has
        `beaten`, on that many `items`. It `passes` from 0.5, if three people or more were tested.
        `advantage` is its mean share of wins. `constant` is the best answer to give every time,
        with its own `constant_winning_rate`, `constant_advantage` and `constant_passes`. `finding`
        says it all in words. With several questions, `question` says which.

    Example:
        >>> votes = annobert.read("votes.csv", machines=["easygoing_1", "flips_a_coin"])
        >>> annobert.stand_in(votes)["passes"].to_dict()
        {'easygoing_1': True, 'flips_a_coin': False}
    """
    if not isinstance(epsilon, int | float | np.number) or not 0 <= epsilon < 1:
        raise AnnoBERTError(f"{setting('epsilon')} is a share from 0 to under 1, such as 0.15.")
    data = as_dataset(data)
    if not data.machines:
        raise AnnoBERTError(
            "The data has no machine to test. Say which annotators are machines, by reading it "
            f"with {option('machines')}."
        )
    require_ids(data, "Testing a machine")
    table = stand_in_table(data, epsilon)
    if not table["people"].any():
        raise AnnoBERTError(table["finding"].iloc[0])
    return table


def stand_in_table(data: Dataset, epsilon: float = EPSILON) -> pd.DataFrame:
    """A machine that cannot be tested has a row too, whose `finding` says why."""
    rows = [
        {"machine": machine, "question": one.question, **_test_machine(one, machine, epsilon)}
        for one in each_question(data)
        for machine in data.machines
    ]
    table = pd.DataFrame(rows).set_index("machine")
    return table if data.by_question else table.drop(columns="question")


def _test_machine(data: Dataset, machine: str, epsilon: float) -> dict[str, Any]:
    coded, own = Coded(data), data.machine_votes[data.machine_votes["annotator"] == machine]
    answers = np.full(len(coded.texts), -1)
    answers[positions(own["item"], data.items["item"])] = positions(own["label"], data.classes)
    is_shared = (answers >= 0) & (coded.counts.sum(axis=1) > 1)
    votes = np.flatnonzero(is_shared[coded.vote_item] & (coded.vote_annotator >= 0))
    sizes = np.bincount(coded.vote_annotator[votes], minlength=1)
    votes = votes[sizes[coded.vote_annotator[votes]] >= LEAST_ITEMS]

    outcome, constant, label = Outcome(), Outcome(), None
    if len(votes):
        scores, items = _scores(coded, votes), coded.vote_item[votes]
        outcome = _outcome(coded, votes, scores[np.arange(len(votes)), answers[items]], epsilon)
        constants = [_outcome(coded, votes, column, epsilon) for column in scores.T]
        constant, label = max(zip(constants, data.classes, strict=True))
    return outcome._asdict() | {
        "constant": label,
        "constant_winning_rate": constant.winning_rate,
        "constant_advantage": constant.advantage,
        "constant_passes": constant.passes,
        "finding": _finding(outcome, constant, label, int(sizes.max())),
    }


def _scores(data: Coded, votes: Ints) -> Floats:
    """For each vote, whether each class would score over it (1), the same (0) or under it (-1).

    Sums over the item's other votes put the classes in the same order as the share of agreement
    does or, on a scale, as negative RMSE does.
    """
    own = np.arange(len(votes)), data.vote_label[votes]
    sums = data.counts[data.vote_item[votes]].astype(float)
    sums[own] -= 1
    if data.ordered:
        values = np.array(scale_values(data.classes))
        sums = -sums @ np.subtract.outer(values, values) ** 2
    persons = sums[own][:, None]
    return np.sign(sums - persons) * ~np.isclose(sums, persons, rtol=1e-9, atol=0)


def _outcome(data: Coded, votes: Ints, results: Floats, epsilon: float) -> Outcome:
    """`results` is 1 where only the machine wins, 0 where both do, and -1 where only the person."""
    _, person, sizes = np.unique(
        data.vote_annotator[votes], return_inverse=True, return_counts=True
    )
    lead = np.bincount(person, -results) / sizes
    variance = np.bincount(person, (-results - lead[person]) ** 2) / (sizes - 1)
    # With the same result on every item there is no error, and the lead alone decides.
    errors = np.maximum(np.sqrt(variance / sizes), 1e-12)
    chances = stats.t.cdf((lead - epsilon) / errors, sizes - 1)
    beaten = int((stats.false_discovery_control(chances, method="by") <= _FALSE_DISCOVERIES).sum())
    return Outcome(
        winning_rate=beaten / len(sizes),
        advantage=float(np.mean(np.bincount(person, results >= 0) / sizes)),
        passes=beaten >= _PASSING_RATE * len(sizes) and len(sizes) >= FEWEST_PEOPLE,
        beaten=beaten,
        people=len(sizes),
        items=len(np.unique(data.vote_item[votes])),
    )


def _finding(outcome: Outcome, constant: Outcome, label: str | None, most_items: int) -> str:
    if outcome.people < FEWEST_PEOPLE:
        have = (
            f"Only {outcome.people} {'has' if outcome.people == 1 else 'have'} that many."
            if outcome.people
            else f"Nobody has more than {counted(most_items, 'such text')}."
            if most_items
            else "No text has votes by the machine and two people."
        )
        return (
            f"Too few people to tell: the test needs {FEWEST_PEOPLE} who each voted on "
            f"{LEAST_ITEMS} texts that the machine and another person also voted on. {have}"
        )
    said = (
        f"It {'passes' if outcome.passes else 'does not pass'}: it is clearly a fair match for "
        f"{outcome.beaten:,} of the {outcome.people:,} people tested, and needs half. On "
        f"{percent(outcome.advantage)} of the average person's texts, it is at least as close to "
        "the others as that person is."
    )
    if constant.passes:
        said += (
            f" Always answering {quoted(label)} would pass{' too' * outcome.passes}, with "
            f"{percent(constant.advantage)}, so a pass shows little on these texts."
        )
    return said
