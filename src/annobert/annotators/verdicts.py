"""Who is careless, who holds a different view, and where one cannot tell."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from annobert.annotators.check import busiest_pairs
from annobert.annotators.peers import Peers, TellingWord, severities
from annobert.data.coded import Coded
from annobert.errors import counted, quoted
from annobert.stats import intervals
from annobert.stats.agreement import Pairs
from annobert.support import console
from annobert.support.arrays import Bools, Floats
from annobert.support.wording import in_hundred, percent

CARELESS, DIFFERENT, UNKNOWN = "careless", "different view", "cannot tell"
SWAPPED = "Votes against the others consistently: are the labels swapped?"
# The order in which they are worth reading.
FLAG_ORDER = {CARELESS: 0, DIFFERENT: 1, "": 2, UNKNOWN: 3}

_LEAST_COMPARED = 10
# How many times better one account must fit the votes than the other.
_CARELESS_ODDS = 20
_READING_ODDS = 10
# With a rare class, voting at the others' rates is enough to win those odds. So a reader's votes
# must also fit the texts better than the same votes shuffled, by this many standard errors.
_FOLLOWING_ERRORS = 1.28
# A leaning must be this many standard errors, and this share of the votes' standard deviation.
_LEANING_ERRORS = 3
_LEANING_SIZE = 0.25
_ALLY_KAPPA = 0.4
_OPPOSED_KAPPA = 0.2


@dataclass(frozen=True)
class Verdict:
    flag: str
    evidence: str
    # The word that ends the evidence, kept apart so that an anonymous report can hide it.
    word: str = ""


def audit_votes(data: Coded, expected: Floats | None = None) -> tuple[pd.DataFrame, Peers]:
    """`expected` is what a model expects the others to say, in place of their own votes."""
    data = data.with_known_voters()
    pairs = busiest_pairs(data)
    has_ally = _has_ally(pairs, len(data.annotators))
    peers = Peers(data, expected=expected)
    verdicts = _verdicts(peers, has_ally)
    is_unusable = np.array([one.flag == CARELESS or one.evidence == SWAPPED for one in verdicts])
    is_unusable |= _opposes_the_rest(pairs, len(data.annotators))
    table = _table(peers)
    # Beside random or swapped votes, everyone else would seem to lean.
    if is_unusable.any() and not is_unusable.all() and expected is None:
        before, peers = peers.compared, Peers(data, set_aside=is_unusable)
        is_stranded = (peers.compared < _LEAST_COMPARED) & (before >= _LEAST_COMPARED)
        table = _table(peers).mask(pd.Series(is_stranded, table.index), table, axis=0)
        verdicts = _verdicts(peers, has_ally)
        for at in np.flatnonzero(is_stranded):
            verdicts[at] = Verdict(UNKNOWN, "Shares texts only with people who may be careless.")
    return table.assign(**pd.DataFrame(verdicts).to_dict("list")), peers


def _table(peers: Peers) -> pd.DataFrame:
    data, votes = peers.data, peers.data.annotator_counts.sum(axis=1)
    columns: dict[str, Any] = {"votes": votes, "compared_votes": peers.compared}

    def add(name: str, value: Floats, bounds: tuple[Floats, Floats]) -> None:
        columns.update({name: value, f"low_{name}": bounds[0], f"high_{name}": bounds[1]})

    for name, rate in zip(data.classes, data.annotator_counts.T / votes, strict=True):
        add(f"rate_{name}", rate, intervals.wilson(rate, votes))
    centre, half = -np.nan_to_num(peers.harshness), intervals.Z * peers.harshness_error
    bounds = (np.maximum(centre - half, -1), np.minimum(centre + half, 1))
    add("leniency", 0.0 - peers.harshness, bounds)
    add("agreement", peers.agreement, intervals.wilson(peers.agreement, peers.compared))
    return pd.DataFrame(columns, pd.Index(data.annotators, name="annotator"))


def _has_ally(pairs: Pairs, people: int) -> Bools:
    """Two people who agree with each other beyond chance are reading, whatever the rest say."""
    kappa, ends = np.nan_to_num(pairs.kappa), np.stack([pairs.first, pairs.second])
    tries = np.bincount(ends.ravel(), minlength=people)[ends].max(axis=0)
    is_sure = kappa * np.sqrt(pairs.shared) > stats.norm.isf(0.001 / tries)
    return np.isin(np.arange(people), ends[:, is_sure & (kappa >= _ALLY_KAPPA)])


def _opposes_the_rest(pairs: Pairs, people: int) -> Bools:
    """A minority whose kappa is clearly negative. In a small team, one would mask the rest."""
    ends, shared = np.concatenate([pairs.first, pairs.second]), np.tile(pairs.shared, 2)
    sizes = np.bincount(ends, shared, people)
    kappa = np.bincount(ends, np.tile(np.nan_to_num(pairs.kappa), 2) * shared, people) / np.maximum(
        sizes, 1
    )
    opposes = (kappa < -_OPPOSED_KAPPA) & (kappa * np.sqrt(sizes) < -2 * _LEANING_ERRORS)
    return opposes & (2 * opposes.sum() < people)


def _verdicts(peers: Peers, has_ally: Bools) -> list[Verdict]:
    words, verdicts = peers.telling_words(), []
    with console.progress("Auditing", len(words), "annotators") as bar:
        for at, word in enumerate(words):
            verdicts.append(_verdict(peers, at, word, has_ally[at]))
            bar.update()
    return verdicts


def _verdict(peers: Peers, at: int, telling: TellingWord, has_ally: bool) -> Verdict:
    votes = peers.votes_of.get(at, np.zeros(0, dtype=int))
    shared = counted(len(votes), "vote") + (
        "" if peers.by_model else " on texts that others labelled"
    )
    if len(votes) < _LEAST_COMPARED:
        return Verdict(UNKNOWN, f"Too few to judge: {shared}.")
    if len(peers.data.classes) < 2:
        return Verdict(UNKNOWN, "Everyone gave the same label to every text.")
    log_odds, is_opposite = peers.weigh_reading(votes)
    word = telling.word
    on_word = (
        f"{_leaning(peers.data, telling.gap)} than the others "
        f"{'would' if peers.by_model else 'do'} on the {telling.texts:,} texts with the word"
    )
    if log_odds >= np.log(_READING_ODDS) and (
        is_opposite or peers.following(votes) >= _FOLLOWING_ERRORS
    ):
        return _reader(peers, at, is_opposite, Verdict(DIFFERENT, on_word, word))
    if word:
        return Verdict(DIFFERENT, on_word, word)
    if has_ally:
        return Verdict(DIFFERENT, "Agrees with someone else, but not clearly with the majority.")
    labels = np.unique(peers.label[votes])
    always = f"Chose {quoted(peers.data.classes[labels[0]])} in all {shared}"
    if log_odds <= -np.log(_CARELESS_ODDS):
        seen = always if len(labels) == 1 else f"Did not follow the texts in {shared}"
        odds = np.exp(min(-log_odds, np.log(10_000)))
        return Verdict(
            CARELESS,
            f"{seen}, agreeing {percent(peers.agreement[at])} of the time. Not reading "
            f"explains this at least {np.floor(odds + 1e-6):,.0f} times better than reading does.",
        )
    if len(labels) == 1:
        return Verdict(UNKNOWN, f"{always}, as an honest reader of those texts might.")
    return Verdict(UNKNOWN, f"Both reading and guessing could explain the {shared}.")


def _reader(peers: Peers, at: int, is_opposite: bool, by_word: Verdict) -> Verdict:
    if is_opposite:
        return Verdict(DIFFERENT, SWAPPED)
    would = "would agree" if peers.by_model else "agrees"
    often = percent(peers.agreement[at])
    agrees = f"Follows the texts, and {would} with the others {often} of the time."
    gaps, errors, spreads = peers.leanings
    strengths = np.abs(gaps[at]) / np.maximum(_LEANING_ERRORS * errors[at], _LEANING_SIZE * spreads)
    most = int(strengths.argmax())
    if leans := strengths[most] >= 1:
        said = _leaning(peers.data, gaps[at, most], most if len(strengths) > 1 else None)
        agrees += f" {said} than they {'would' if peers.by_model else 'do'} on the same texts."
    if by_word.word:
        return Verdict(DIFFERENT, f"{agrees} {by_word.evidence}", by_word.word)
    return Verdict(DIFFERENT if leans else "", agrees)


def _leaning(data: Coded, gap: float, named: int | None = None) -> str:
    if data.ordered:
        return f"Rates {percent(abs(gap))} of the scale {'higher' if gap > 0 else 'lower'}"
    named = data.positive if named is None else named
    if named is None:
        named, gap = int(severities(data).argmin()), -gap
    return (
        f"Chooses {quoted(data.classes[named])} for {in_hundred(abs(gap))} "
        f"{'more' if gap > 0 else 'fewer'} texts in 100"
    )
